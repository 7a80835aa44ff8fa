--- The runs of each server, as it last listed them.
local json = require('evolve.json')
local server = require('evolve.server')

local M = {}

local METHOD = 'evolve/runs'
local COMPLETION_MS = 1000

local listed = {} ---@type table<integer, evolve.Run[]> By client id.
local started_here = {} ---@type table<string, true>

---@async
---@param client vim.lsp.Client
---@param cursor? table Has the run at this place marked.
---@return evolve.Run[] # Newest first.
function M.fetch(client, cursor)
  listed[client.id] = server.request(client, METHOD, cursor or vim.empty_dict()).runs
  return listed[client.id]
end

--- In the background, where a failure is not worth a message.
---@param client vim.lsp.Client
---@param on_listed fun(runs: evolve.Run[])
function M.refresh(client, on_listed)
  client:request(METHOD, vim.empty_dict(), function(_, result)
    if result then
      listed[client.id] = json.without_nulls(result.runs)
      on_listed(M.known(client))
    end
  end)
end

--- For completion, which cannot be answered later.
---@param client vim.lsp.Client
---@return evolve.Run[]
function M.fetch_now(client)
  local reply = client:request_sync(METHOD, vim.empty_dict(), COMPLETION_MS)
  return reply and reply.result and json.without_nulls(reply.result.runs) or M.known(client)
end

---@param client vim.lsp.Client
---@return evolve.Run[]
function M.known(client)
  return listed[client.id] or {}
end

--- True also before the first list has come.
---@param client vim.lsp.Client
---@return boolean
function M.may_exist(client)
  return listed[client.id] == nil or #listed[client.id] > 0
end

---@param runs evolve.Run[]
---@param id? string
---@return evolve.Run?
function M.find(runs, id)
  return vim.iter(runs):find(function(run)
    return run.run == id
  end)
end

---@param id string
function M.note_start(id)
  started_here[id] = true
end

---@param run evolve.Run
---@return boolean
function M.is_started_here(run)
  return started_here[run.run] == true
end

--- Those that are going on, and those of this editor whose result waits for a decision.
---@return evolve.Run[]
function M.active()
  local active = {}
  for _, client in ipairs(server.clients()) do
    for _, run in ipairs(M.known(client)) do
      local has_offer = run.best or run.unconfirmed
      if run.can_stop or (M.is_started_here(run) and has_offer and run.can_reject) then
        table.insert(active, run)
      end
    end
  end
  return active
end

return M
