--- `:Evolve`: its arguments, and their completion.
local actions = require('evolve.actions')
local preview = require('evolve.preview')
local runs = require('evolve.runs')
local server = require('evolve.server')
local task = require('evolve.task')

local M = {}

--- What each subcommand takes, all of it optional.
---@type table<string, ('goal'|'command'|'run'|'iteration'|'markdown')[]>
local TAKES = {
  profile = { 'command' },
  faster = { 'command' },
  flame = {},
  clear = {},
  start = { 'goal' },
  stop = { 'run' },
  resume = { 'run' },
  preview = { 'run', 'iteration' },
  accept = { 'run', 'iteration' },
  reject = { 'run' },
  restore = { 'run' },
  runs = {},
  report = { 'run', 'markdown' },
  log = {},
}
--- What a run must allow to be completed after a subcommand.
local NEEDS = { stop = 'can_stop', resume = 'can_resume', restore = 'can_restore' }
local NAMES = vim.fn.sort(vim.tbl_keys(TAKES))

---@param name string
---@param part string
---@return boolean
local function takes(name, part)
  return vim.list_contains(TAKES[name], part)
end

---@param name string
---@return string
local function usage(name)
  local words = vim.tbl_map(function(part)
    return ('[%s]'):format(part)
  end, TAKES[name])
  return vim.trim(('Usage: :Evolve %s %s'):format(name, table.concat(words, ' ')))
end

---@param name string
---@param rest string
---@return evolve.Arguments? # Nothing if they are wrong.
local function parse(name, rest)
  if takes(name, 'goal') then
    return { goal = rest ~= '' and rest or nil }
  elseif takes(name, 'command') then
    return { command = rest ~= '' and rest or nil }
  end
  local arguments = {}
  for word in rest:gmatch('%S+') do
    local part, value = 'run', word ---@type string, any
    if word:find('^%d+$') then
      part, value = 'iteration', tonumber(word)
    elseif word == 'markdown' then
      part, value = 'markdown', true
    end
    if arguments[part] or not takes(name, part) then
      return nil
    end
    arguments[part] = value
  end
  return arguments
end

---@param line string What follows `:Evolve`.
---@param bang? boolean
function M.run(line, bang)
  task.run(function()
    local name, rest = vim.trim(line):match('^(%S*)%s*(.*)$')
    if not TAKES[name] then
      task.refuse(('Use :Evolve %s'):format(table.concat(NAMES, '|')))
    elseif bang and name ~= 'start' then
      task.refuse('Only :Evolve! start takes a bang.')
    end
    local arguments = parse(name, rest) or task.refuse(usage(name))
    arguments.fresh = bang or nil
    actions[name](arguments)
  end)
end

---@param name string
---@param run evolve.Run
---@return string[]
local function iterations_of(name, run)
  local numbers = {}
  for _, one in ipairs(run.iterations) do
    if one.can_apply or (name == 'preview' and one.has_candidate) then
      table.insert(numbers, tostring(one.iteration))
    end
  end
  return numbers
end

---@param name string
---@param given evolve.Arguments
---@return string[]
local function words_after(name, given)
  local words, shown = {}, preview.focused()
  local client = shown and shown.client or server.running_for(vim.api.nvim_get_current_buf())
  local all = client and takes(name, 'run') and runs.fetch_now(client) or {}
  local run = runs.find(all, given.run or (shown and shown.run.run))
  if run and takes(name, 'iteration') and not given.iteration then
    vim.list_extend(words, iterations_of(name, run))
  end
  for _, one in ipairs(given.run and {} or all) do
    if not NEEDS[name] or one[NEEDS[name]] then
      table.insert(words, one.run)
    end
  end
  if takes(name, 'markdown') and not given.markdown then
    table.insert(words, 'markdown')
  end
  return words
end

---@param lead string The word that is being typed.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name, rest = line:sub(1, #line - #lead):match('%f[%a]Ev?%l*!?%s+(%S+)%s+(.*)$')
  if TAKES[name] and takes(name, 'command') then
    return vim.fn.getcompletion(lead, rest == '' and 'shellcmd' or 'file')
  end
  local given = TAKES[name] and parse(name, rest)
  local words = not name and NAMES or given and words_after(name, given) or {}
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
