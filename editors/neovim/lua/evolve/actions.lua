--- What each subcommand does. All of them run as tasks.
local choice = require('evolve.choice')
local log = require('evolve.log')
local messages = require('evolve.messages')
local preview = require('evolve.preview')
local profile = require('evolve.profile')
local runs = require('evolve.runs')
local server = require('evolve.server')
local task = require('evolve.task')
local windows = require('evolve.windows')

local M = {}

---@class evolve.Arguments
---@field run? string
---@field iteration? integer
---@field goal? string
---@field command? string
---@field fresh? boolean
---@field markdown? boolean

local function always()
  return true
end

---@param run evolve.Run
local function has_code(run)
  return vim.iter(run.iterations):any(function(one)
    return one.has_candidate
  end)
end

---@param run evolve.Run
local function can_apply(run)
  return vim.iter(run.iterations):any(function(one)
    return one.can_apply
  end)
end

---@async
---@return vim.lsp.Client
local function connect()
  local shown = preview.focused()
  if shown and not shown.client:is_stopped() then
    return shown.client
  end
  return server.connect(vim.api.nvim_get_current_buf())
end

--- The run that a command means. In the preview, that is what it shows.
---@async
---@param arguments evolve.Arguments
---@param need evolve.Need
---@return vim.lsp.Client client
---@return evolve.Run run
---@return integer? iteration
local function resolve(arguments, need)
  local place, shown = choice.here(), preview.focused()
  local client = connect()
  if shown and (arguments.run or shown.run.run) == shown.run.run then
    return client, choice.named(client, shown.run.run), arguments.iteration or shown.iteration
  end
  return client, choice.run(client, place, arguments.run, need), arguments.iteration
end

--- Opens a page of the server's in a browser.
---@param path string
---@param where string
local function browse(path, where)
  local _, failure = vim.ui.open(path)
  messages.say(failure and ('%s\nNo browser could be opened.'):format(where) or where)
end

---@async
---@param arguments evolve.Arguments
function M.profile(arguments)
  profile.start('evolve.profile', arguments.command, 'Profile a command: ')
end

---@async
---@param arguments evolve.Arguments
function M.faster(arguments)
  profile.start('evolve.startCommand', arguments.command, 'Make this command faster: ')
end

function M.flame()
  local latest = profile.latest() or task.refuse('There is no profile. Try :Evolve profile')
  local path = vim.uri_to_fname(latest.page)
  browse(path, ('The flame graph is in %s'):format(vim.fn.fnamemodify(path, ':~:.')))
end

---@async
function M.clear()
  profile.forget()
  for _, client in ipairs(server.clients()) do
    server.execute(client, 'evolve.clearProfile', vim.empty_dict())
  end
end

---@async
---@param arguments evolve.Arguments
function M.start(arguments)
  local place = choice.here()
  if not server.is_file(place.buf) then
    task.refuse('Put the cursor in a function first, or in a marked block or a text of a file.')
  end
  local client = server.connect(place.buf, true)
  local cursor = choice.cursor(client, place)
  local argument = vim.tbl_extend('error', cursor, arguments)
  if not (arguments.goal or arguments.fresh) then
    -- Resuming brings back the run's own goal.
    argument.resume = vim.iter(runs.fetch(client, cursor)):any(function(run)
      local was_cut_short = run.state == 'stopped' or run.state == 'interrupted'
      return run.at_position and was_cut_short and not (run.decision or run.command)
    end)
  end
  if not argument.resume then
    argument = vim.tbl_extend('keep', argument, profile.settings_at(client, cursor, place.buf))
  end
  server.execute(client, 'evolve.start', argument, place.buf)
end

---@async
---@param arguments evolve.Arguments
function M.stop(arguments)
  local profiling = not arguments.run and vim.iter(server.clients()):find(profile.under_way)
  if profiling then
    return server.execute(profiling, 'evolve.stopProfile', vim.empty_dict())
  end
  local client, run = resolve(arguments, {
    verb = 'stop',
    fits = function(run)
      return run.can_stop
    end,
    is_obvious = runs.is_started_here,
  })
  server.execute(client, 'evolve.stop', { run = run.run })
end

---@async
---@param arguments evolve.Arguments
function M.resume(arguments)
  local client, run = resolve(arguments, {
    verb = 'resume',
    fits = function(run)
      return run.can_resume
    end,
    is_obvious = runs.is_started_here,
  })
  server.execute(client, 'evolve.resume', { run = run.run })
end

---@async
---@param arguments evolve.Arguments
function M.preview(arguments)
  preview.open(resolve(arguments, { verb = 'preview', fits = has_code, is_obvious = always }))
end

---@async
---@param arguments evolve.Arguments
function M.accept(arguments)
  local origin = vim.api.nvim_get_current_win()
  local client, run, iteration = resolve(arguments, { verb = 'accept', fits = can_apply })
  local argument = { run = run.run, iteration = iteration }
  local first = server.request(client, 'evolve/candidate', argument) ---@type evolve.Candidate
  -- The edit must go to buffers, where it can be undone, and not to the disk.
  local buf = windows.load(first.uri)
  for _, file in ipairs({ first, unpack(first.other_files) }) do
    local loaded = windows.load(file.uri)
    if loaded then
      vim.lsp.buf_attach_client(loaded, client.id)
    end
  end
  local chosen = iteration and run.iterations[iteration]
  if chosen and chosen.can_apply and not chosen.is_best then
    messages.mention(('Checking iteration %d in full first…'):format(iteration))
  end
  if server.execute(client, 'evolve.apply', argument, buf).applied then
    local is_waiting = vim.api.nvim_get_current_win() == origin
    preview.close(run.run)
    if is_waiting and buf then
      windows.visit(buf, first.line + 1)
    end
  end
end

---@async
---@param arguments evolve.Arguments
function M.reject(arguments)
  local client, run, shown = resolve(arguments, {
    verb = 'reject',
    fits = function(run)
      return run.can_reject
    end,
  })
  -- The server asks before it stops a run, and rejects none for a lesser iteration.
  local argument = { run = run.run, iteration = not arguments.run and shown or nil, quiet = true }
  if server.execute(client, 'evolve.reject', argument).decision == 'rejected' then
    preview.close(run.run)
    messages.mention(('Rejected %s.'):format(run.run), nil, 'To undo, :Evolve restore')
  end
end

---@async
---@param arguments evolve.Arguments
function M.restore(arguments)
  local client, run = resolve(arguments, {
    verb = 'restore',
    fits = function(run)
      return run.can_restore
    end,
    is_obvious = always,
  })
  server.execute(client, 'evolve.restore', { run = run.run })
end

---@async
function M.runs()
  local client = connect()
  local all = runs.fetch(client)
  if #all == 0 then
    task.refuse('There are no runs yet. Try :Evolve start in a function.')
  end
  local run = choice.ask(all, 'Run to preview:')
  if has_code(run) then
    preview.open(client, run)
  else
    server.execute(client, 'evolve.status', { run = run.run, show = true })
  end
end

---@async
---@param arguments evolve.Arguments
function M.report(arguments)
  local client, run = resolve(arguments, { verb = 'report on', fits = always, is_obvious = always })
  -- The server spares a report with unsaved edits, if it is told of them.
  for _, buf in ipairs(windows.files_in(run.folder)) do
    vim.lsp.buf_attach_client(buf, client.id)
  end
  local argument = { run = run.run, markdown = arguments.markdown }
  local path = vim.uri_to_fname(server.execute(client, 'evolve.report', argument).uri)
  local where = ('The report is in %s'):format(vim.fn.fnamemodify(path, ':~:.'))
  if arguments.markdown then
    vim.lsp.buf_attach_client(windows.edit_untrusted(path), client.id)
    return messages.mention(where)
  end
  browse(path, where)
end

M.log = log.show

return M
