--- Works out which run a command means, and asks when that is not plain.
local runs = require('evolve.runs')
local server = require('evolve.server')
local task = require('evolve.task')
local text = require('evolve.text')

local M = {}

--- Where a command was given. Taken at once, since the user goes on while it waits.
---@class evolve.Place
---@field buf integer
---@field row integer Counted from 0.
---@field before string The line up to the cursor.

---@class evolve.Need
---@field verb string
---@field fits fun(run: evolve.Run): any
---@field is_obvious? fun(run: evolve.Run): boolean Whether to take the only fit without asking.

---@return evolve.Place
function M.here()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local before = vim.api.nvim_get_current_line():sub(1, column)
  return { buf = vim.api.nvim_get_current_buf(), row = row - 1, before = before }
end

--- The place as the server takes it.
---@param client vim.lsp.Client
---@param place evolve.Place
---@return { uri: string, position: lsp.Position }
function M.cursor(client, place)
  local character = vim.str_utfindex(place.before, client.offset_encoding)
  return {
    uri = vim.uri_from_bufnr(place.buf),
    position = { line = place.row, character = character },
  }
end

---@async
---@param among evolve.Run[]
---@param prompt string
---@return evolve.Run
function M.ask(among, prompt)
  local function name(run)
    local target = ('%s::%s'):format(vim.fs.basename(run.target.path), run.target.name)
    return text.one_line(run.command or target)
  end
  local width = vim.iter(among):map(name):map(vim.api.nvim_strwidth):fold(0, math.max)
  local function row(run)
    local padding = (' '):rep(width - vim.api.nvim_strwidth(name(run)))
    local started = os.date('%b %d %H:%M', math.floor(run.started_at))
    return ('%s  %s%s  %s'):format(started, name(run), padding, text.one_line(run.label))
  end
  local chosen = task.await(function(done)
    vim.ui.select(among, { prompt = prompt, kind = 'evolve.run', format_item = row }, done)
  end)
  return chosen or task.refuse()
end

---@async
---@param client vim.lsp.Client
---@param id string
---@return evolve.Run
function M.named(client, id)
  return runs.find(runs.fetch(client), id)
    or task.refuse(('There is no run %s. :Evolve runs lists them.'):format(text.one_line(id)))
end

--- The run that is named, else that of the function at the cursor, else one that the user picks.
---@async
---@param client vim.lsp.Client
---@param place evolve.Place
---@param id? string
---@param need evolve.Need
---@return evolve.Run
function M.run(client, place, id, need)
  if id then
    return M.named(client, id)
  end
  local is_attached = vim.lsp.buf_is_attached(place.buf, client.id)
  local all = runs.fetch(client, is_attached and M.cursor(client, place) or nil)
  for _, run in ipairs(all) do
    if run.at_position then
      return run
    end
  end
  local fitting = vim.tbl_filter(need.fits, all)
  if #fitting == 0 then
    task.refuse(('There is no run to %s.'):format(need.verb))
  elseif #fitting == 1 and need.is_obvious and need.is_obvious(fitting[1]) then
    return fitting[1]
  end
  return M.ask(fitting, ('Run to %s:'):format(need.verb))
end

return M
