--- Starts the language server, and talks to it.
local config = require('evolve.config')
local executable = require('evolve.executable')
local json = require('evolve.json')
local messages = require('evolve.messages')
local task = require('evolve.task')

local M = {}

M.NAME = 'evolve_lsp'

local START_MS = 30000
local POLL_MS = 20

local has_warned = false

---@return evolve.Search
local function search()
  local found = executable.find()
  local log = found.cmd and vim.lsp.log.info or vim.lsp.log.warn
  log('evolve: looked for the server', found.steps)
  return found
end

---@param buf integer
---@return boolean
local function is_file(buf)
  return vim.bo[buf].buftype == '' and vim.startswith(vim.api.nvim_buf_get_name(buf), '/')
end
M.is_file = is_file

---@param buf integer
---@return boolean
function M.serves(buf)
  local filetypes = vim.lsp.config[M.NAME].filetypes or {}
  return is_file(buf) and vim.list_contains(filetypes, vim.bo[buf].filetype)
end

---@param buf integer
---@return string?
local function root_of(buf)
  local markers, cwd = vim.lsp.config[M.NAME].root_markers or {}, vim.fn.getcwd()
  if is_file(buf) then
    return vim.fs.root(buf, markers)
  end
  return vim.fs.root(cwd, markers) or cwd
end

--- The configuration's `cmd`.
---@param dispatchers vim.lsp.rpc.Dispatchers
---@param client_config? vim.lsp.ClientConfig Early releases of 0.11 do not pass it.
function M.spawn(dispatchers, client_config)
  local found, given = search(), client_config or vim.lsp.config[M.NAME]
  local how = { cwd = given.cmd_cwd, env = given.cmd_env, detached = given.detached }
  return vim.lsp.rpc.start(found.cmd or error(found.problem, 0), dispatchers, how)
end

--- The configuration's `root_dir`, which also decides whether a server starts at all.
---@param buf integer
---@param start fun(root?: string)
function M.autostart(buf, start)
  -- A plugin manager that loads on a filetype calls `setup()` only after this.
  vim.schedule(function()
    if not (vim.api.nvim_buf_is_valid(buf) and is_file(buf)) then
      return
    elseif not (config.get().autostart or M.clients()[1]) then
      return
    end
    local found = search()
    if found.cmd then
      start(root_of(buf))
    elseif not has_warned then
      has_warned = true
      messages.mention(found.problem, vim.log.levels.WARN)
    end
  end)
end

---@param buf? integer
---@return vim.lsp.Client[]
function M.clients(buf)
  return vim.tbl_filter(function(client)
    return not client:is_stopped()
  end, vim.lsp.get_clients({ name = M.NAME, bufnr = buf }))
end

--- Starts a server for the buffer's project, or finds the one that runs.
---@param buf integer
---@param attach boolean
---@return integer? id
local function start_for(buf, attach)
  local wanted = vim.deepcopy(vim.lsp.config[M.NAME]) --[[@as vim.lsp.ClientConfig]]
  if type(wanted.root_dir) ~= 'string' then
    wanted.root_dir = root_of(buf)
  end
  return vim.lsp.start(wanted, { bufnr = buf, attach = attach })
end

--- As Neovim does by itself for the configuration's filetypes.
---@param buf integer
function M.attach(buf)
  local is_enabled = not vim.lsp.is_enabled or vim.lsp.is_enabled(M.NAME)
  if is_enabled and not M.serves(buf) and not M.clients(buf)[1] then
    M.autostart(buf, function()
      start_for(buf, true)
    end)
  end
end

--- The client that a command in this buffer would use, if it is running.
---@param buf integer
---@return vim.lsp.Client?
function M.running_for(buf)
  local all = M.clients()
  return M.clients(buf)[1] or (#all == 1 and not M.serves(buf) and all[1] or nil)
end

--- The buffer's client, started if need be: the server may have been installed, or died, since.
---@async
---@param buf integer
---@param attach? boolean Whatever its filetype.
---@return vim.lsp.Client
function M.connect(buf, attach)
  local running = M.clients(buf)[1] or (not attach and M.running_for(buf))
  if running then
    return running
  end
  local found = search()
  if not found.cmd then
    task.refuse(found.problem .. ' See :checkhealth evolve')
  end
  local id = start_for(buf, attach or M.serves(buf))
  for _ = 1, START_MS / POLL_MS do
    local client = id and vim.lsp.get_client_by_id(id)
    if not client or client:is_stopped() then
      break
    elseif client.initialized then
      return client
    end
    task.sleep(POLL_MS)
  end
  return task.refuse('The server did not start. See :checkhealth evolve')
end

--- The result. An error of the server ends the task, in the server's words.
---@async
---@param client vim.lsp.Client
---@param method string
---@param params table
---@param buf? integer Its latest changes are sent first.
---@return any
function M.request(client, method, params, buf)
  local failure, result = task.await(function(done)
    if client:is_stopped() or not client:request(method, params, done, buf) then
      done({ message = 'The server has stopped. :Evolve runs starts it again.' })
    end
  end)
  if failure then
    local remedies = type(failure.data) == 'table' and failure.data.remedies or nil
    task.refuse(messages.with_remedies({ message = failure.message, remedies = remedies }))
  end
  return json.without_nulls(result)
end

---@async
---@param client vim.lsp.Client
---@param command string
---@param argument table
---@param buf? integer
---@return any
function M.execute(client, command, argument, buf)
  local params = { command = command, arguments = { argument } }
  return M.request(client, 'workspace/executeCommand', params, buf)
end

return M
