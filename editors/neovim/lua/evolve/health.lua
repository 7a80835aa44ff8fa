--- `:checkhealth evolve`.
local config = require('evolve.config')
local executable = require('evolve.executable')
local server = require('evolve.server')
local text = require('evolve.text')

local health = vim.health

local M = {}

local VERSION_MS = 10000

local function check_options()
  health.start('Options')
  local _, problems = config.read()
  for _, problem in ipairs(problems) do
    health.error(problem, 'See :help evolve-options')
  end
  if #problems == 0 then
    health.ok('The options are valid.')
  end
end

---@param cmd string[]
local function check_version(cmd)
  local program = vim.tbl_filter(function(word)
    return word ~= 'serve' and word ~= '--stdio'
  end, cmd)
  local started, process = pcall(vim.system, vim.list_extend(program, { '--version' }))
  local done = started and process:wait(VERSION_MS) or { stderr = tostring(process) }
  if done.code == 0 then
    health.ok(text.one_line(done.stdout))
  else
    local said = text.one_line(done.stderr or ''):sub(-300)
    health.error(
      'It does not run. ' .. said,
      'Run `pipx install --force .` in a clone of evolve-lsp.'
    )
  end
end

local function check_server()
  health.start('Server')
  local found = executable.find()
  for _, step in ipairs(found.steps) do
    health.info('Looked at ' .. step)
  end
  if not found.cmd then
    return health.error(found.problem, 'See :help evolve-install')
  end
  check_version(found.cmd)
  for _, client in ipairs(server.clients()) do
    health.ok('Running for ' .. text.one_line(client.root_dir or 'files outside any project'))
  end
  if #server.clients() == 0 then
    health.info('Not running. It starts with a supported file, or with :Evolve.')
  end
  health.info('Its log is ' .. vim.lsp.log.get_filename())
end

local function check_environment()
  health.start('Environment')
  if (vim.env.ANTHROPIC_API_KEY or '') ~= '' then
    health.ok('$ANTHROPIC_API_KEY is set.')
  elseif (vim.env.ANTHROPIC_AUTH_TOKEN or '') ~= '' then
    health.ok('$ANTHROPIC_AUTH_TOKEN is set.')
  else
    health.info('$ANTHROPIC_API_KEY is not set, so by default only the built-in rules propose.')
  end
  if vim.fn.executable('bwrap') == 1 then
    health.ok('bubblewrap is installed, for the sandbox.')
  else
    health.warn('Candidates run with your permissions.', 'On Linux, install bubblewrap.')
  end
end

function M.check()
  if vim.fn.has('nvim-0.11') == 0 then
    return health.error('evolve needs Neovim 0.11 or newer.')
  end
  check_options()
  check_server()
  check_environment()
end

return M
