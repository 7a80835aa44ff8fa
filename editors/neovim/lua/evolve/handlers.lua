--- Answers what the server sends.
local choice = require('evolve.choice')
local config = require('evolve.config')
local json = require('evolve.json')
local log = require('evolve.log')
local messages = require('evolve.messages')
local preview = require('evolve.preview')
local profile = require('evolve.profile')
local runs = require('evolve.runs')
local task = require('evolve.task')
local virtual_text = require('evolve.virtual_text')

local M = {}

local levels = vim.log.levels

---@param context lsp.HandlerContext
---@return vim.lsp.Client
local function client_of(context)
  return assert(vim.lsp.get_client_by_id(context.client_id))
end

---@param client vim.lsp.Client
local function update_runs(client)
  runs.refresh(client, function(all)
    preview.update(client, all)
    vim.cmd.redrawstatus({ bang = true })
  end)
end

---@param client vim.lsp.Client
---@param buf integer
function M.attach(client, buf)
  virtual_text.attach(client, buf)
  update_runs(client)
end

--- The server asks for this whenever a run has changed.
---@type lsp.Handler
function M.refresh(failure, params, context)
  local client = client_of(context)
  for buf in pairs(client.attached_buffers) do
    virtual_text.update(buf)
  end
  update_runs(client)
  return vim.lsp.handlers[context.method](failure, params, context)
end

---@type lsp.Handler
function M.event(_, params)
  local event = json.without_nulls(params)
  if event.type == 'started' then
    runs.note_start(event.run)
    messages.mention(('Evolving %s.'):format(event.title), nil, 'To cancel, :Evolve stop')
  elseif event.type == 'finished' and event.is_error then
    messages.say(messages.with_remedies(event, 'To go on, :Evolve resume'), levels.ERROR)
  elseif event.type == 'finished' then
    local has_more = #event.iterations > 0 and not event.decision
    messages.mention(event.message, nil, has_more and ':Evolve preview' or nil)
  end
end

---@type lsp.Handler
function M.profile(_, params, context)
  profile.follow(client_of(context), json.without_nulls(params))
end

---@type lsp.Handler
function M.log_message(failure, params, context)
  log.add(params.message)
  return vim.lsp.handlers[context.method](failure, params, context)
end

--- A warning during a command is its refusal, and is worth a prompt. Any other is not.
---@type lsp.Handler
function M.show_message(_, params, context)
  local level = ({ levels.ERROR, levels.WARN })[params.type]
  local is_answer = vim.iter(pairs(client_of(context).requests)):any(function(_, request)
    return request.method == 'workspace/executeCommand'
  end)
  if level == levels.ERROR or (level and is_answer) then
    messages.say(messages.with_remedies(params), level)
  else
    messages.mention(messages.with_remedies(params), level)
  end
end

--- Not `vim.ui.select`: a picker would cut the question, and with it the command to agree to.
---@type lsp.Handler
function M.ask(_, params)
  local lines = { params.message }
  for index, action in ipairs(params.actions) do
    table.insert(lines, ('%d: %s'):format(index, action.title))
  end
  local is_answered, index = pcall(vim.fn.inputlist, lines) -- CTRL-C is an error.
  vim.cmd.redraw()
  return is_answered and params.actions[index] or vim.NIL
end

--- Makes the edit an undo step of its own, even if it arrives while the user types.
---@type lsp.Handler
function M.apply_edit(failure, params, context)
  local function end_undo_step()
    for buf in pairs(client_of(context).attached_buffers) do
      vim.api.nvim_buf_call(buf, function()
        vim.cmd('let &g:undolevels = &g:undolevels')
      end)
    end
  end
  end_undo_step()
  local answer = vim.lsp.handlers[context.method](failure, params, context)
  end_undo_step()
  return answer
end

--- The server asks at each start, so a changed setting needs no restart.
---@type lsp.Handler
function M.configuration(_, params, context)
  local given = client_of(context).settings.evolve or {} --[[@as table]]
  local settings = vim.tbl_extend('force', vim.empty_dict(), given, config.get().settings)
  return vim.tbl_map(function(item)
    return item.section == 'evolve' and settings or vim.NIL
  end, params.items)
end

--- "Preview best", from a code action or a lens.
---@param command lsp.Command
---@param context lsp.HandlerContext
function M.show_diff(command, context)
  local client, argument = client_of(context), command.arguments[1] --[[@as table]]
  task.run(function()
    preview.open(client, choice.named(client, argument.run), argument.iteration)
  end)
end

return M
