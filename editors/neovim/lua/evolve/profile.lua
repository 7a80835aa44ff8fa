--- Starting from a slow command: profiling it, listing the result, and making it faster.
local messages = require('evolve.messages')
local server = require('evolve.server')
local task = require('evolve.task')
local text = require('evolve.text')

local M = {}

local latest ---@type evolve.Profile?
local last_typed ---@type string?
local under_way = {} ---@type table<integer, string> The command, by client id.

--- Only the user's own last answer is offered: what is sent from here needs no consent.
---@async
---@param command string The server's.
---@param bench? string Is asked for if it is missing.
---@param prompt string
function M.start(command, bench, prompt)
  local buf = vim.api.nvim_get_current_buf()
  bench = bench
    or task.await(function(done)
      vim.ui.input({ prompt = prompt, default = last_typed, completion = 'shellcmdline' }, done)
    end)
    or task.refuse()
  last_typed = vim.trim(bench) ~= '' and vim.trim(bench) or nil
  local client = server.connect(buf)
  local uri = server.is_file(buf) and vim.uri_from_bufnr(buf) or nil
  local argument = vim.tbl_extend('error', vim.empty_dict(), { uri = uri, bench = last_typed })
  server.execute(client, command, argument, buf)
end

--- The command that is being profiled, if any.
---@param client vim.lsp.Client
---@return string?
function M.under_way(client)
  return under_way[client.id]
end

---@return evolve.Profile?
function M.latest()
  return latest
end

function M.forget()
  latest = nil
end

--- A quickfix list follows the functions through edits, and takes no key from the user.
---@param profile evolve.Profile
local function list(profile)
  local items = vim.tbl_map(function(one)
    local words = text.one_line(('%s: %s'):format(one.name, one.label))
    return { filename = vim.uri_to_fname(one.uri), lnum = one.line, text = words }
  end, profile.targets)
  vim.fn.setqflist(
    {},
    ' ',
    { title = 'Profile of ' .. text.one_line(profile.command), items = items }
  )
  if vim.api.nvim_get_mode().mode == 'n' and vim.fn.getcmdwintype() == '' then
    local win = vim.api.nvim_get_current_win()
    vim.cmd(('botright copen %d'):format(math.min(#items, 10)))
    vim.api.nvim_set_current_win(win)
  end
end

---@param client vim.lsp.Client
---@param event evolve.Profile
function M.follow(client, event)
  under_way[client.id] = event.type == 'started' and event.command or nil
  vim.cmd.redrawstatus({ bang = true })
  if event.type == 'started' then
    messages.mention(('Profiling %s…'):format(event.command), nil, 'To cancel, :Evolve stop')
  elseif event.type == 'stopped' then
    messages.mention('Profiling was stopped.')
  elseif event.type == 'finished' then
    latest = event
    list(event)
    messages.mention(event.message, nil, ':cfirst, or :Evolve faster')
  end
end

--- The settings with which the server's lens would evolve the function at the cursor.
---@async
---@param client vim.lsp.Client
---@param cursor { uri: string, position: lsp.Position }
---@param buf integer
---@return table
function M.settings_at(client, cursor, buf)
  local actions = latest
    and server.request(client, 'textDocument/codeAction', {
      textDocument = { uri = cursor.uri },
      range = { start = cursor.position, ['end'] = cursor.position },
      context = { diagnostics = {} },
    }, buf)
  for _, action in ipairs(actions or {}) do
    local argument = action.command.arguments[1]
    if action.command.command == 'evolve.start' and argument.bench then
      return argument
    end
  end
  return {}
end

return M
