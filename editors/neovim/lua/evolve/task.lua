--- Lets a command wait for the server and the user in straight-line code, without blocking.
local messages = require('evolve.messages')

local M = {}

--- Ends the task, and tells the user why unless they cancelled it themselves.
---@param reason? string
---@return any # Never returns, so it can follow an `or`.
function M.refuse(reason)
  error({ refusal = reason })
end

---@param thread thread
local function resume(thread, ...)
  local ok, failure = coroutine.resume(thread, ...)
  if ok then
    return
  elseif type(failure) ~= 'table' then
    messages.say(debug.traceback(thread, failure), vim.log.levels.ERROR)
  elseif failure.refusal then
    messages.say(failure.refusal, vim.log.levels.WARN)
  end
end

---@param work async fun(...)
function M.run(work, ...)
  resume(coroutine.create(work), ...)
end

--- Calls `begin` with a callback, and returns that callback's arguments.
---@async
---@param begin fun(done: function)
---@return any ...
function M.await(begin)
  local thread, is_done = coroutine.running(), false
  local wake = vim.schedule_wrap(resume) -- `done` may be called before the yield.
  begin(function(...)
    if not is_done then -- Some pickers call back again as they close.
      is_done = true
      wake(thread, ...)
    end
  end)
  return coroutine.yield()
end

---@async
---@param milliseconds integer
function M.sleep(milliseconds)
  M.await(function(done)
    vim.defer_fn(done, milliseconds)
  end)
end

return M
