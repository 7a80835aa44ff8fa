--- The preview: which run, iteration and file it shows, and its keys. There is at most one.
local captions = require('evolve.preview.captions')
local config = require('evolve.config')
local messages = require('evolve.messages')
local runs = require('evolve.runs')
local server = require('evolve.server')
local tab = require('evolve.preview.tab')
local task = require('evolve.task')

local M = {}

---@class evolve.Preview
---@field client vim.lsp.Client
---@field run evolve.Run
---@field iteration integer The one on the screen.
---@field wanted integer The one that is on its way. Keys may come faster than answers.
---@field files evolve.ChangedFile[] Those that the iteration changes.
---@field file integer The one on the screen.
---@field tab evolve.Tab
---@field keys evolve.Keys

local current ---@type evolve.Preview?

---@return evolve.Preview?
local function open_one()
  return current and current.tab:is_open() and current or nil
end

---@param preview evolve.Preview
local function caption(preview)
  preview.tab:caption(captions.of(preview))
end

---@param preview evolve.Preview
local function show(preview)
  caption(preview)
  local file = preview.files[preview.file]
  local has_code = preview.run.iterations[preview.iteration].has_candidate
  preview.tab:compare(file.path, file.original, has_code and file.modified or nil, file.line + 1)
end

---@async
---@param client vim.lsp.Client
---@param run string
---@param iteration integer
---@return evolve.ChangedFile[]
local function fetch(client, run, iteration)
  ---@type evolve.Candidate
  local first = server.request(client, 'evolve/candidate', { run = run, iteration = iteration })
  return { first, unpack(first.other_files) }
end

---@async
---@param preview evolve.Preview
---@param step integer
local function move(preview, step)
  local number = preview.wanted + step
  local iteration = preview.run.iterations[number]
  if not iteration then
    return messages.mention(('This is the %s iteration.'):format(step > 0 and 'last' or 'first'))
  end
  preview.wanted = number
  local before = preview.files[preview.file]
  local files = iteration.has_candidate and fetch(preview.client, preview.run.run, number)
    or { before }
  if preview.wanted == number and preview.tab:is_open() then
    preview.iteration, preview.files, preview.file = number, files, 1
    for index, file in ipairs(files) do
      preview.file = file.uri == before.uri and index or preview.file
    end
    show(preview)
  end
end

--- After the last file comes the first.
---@param preview evolve.Preview
---@param step integer
local function turn(preview, step)
  if #preview.files == 1 then
    return messages.mention('This iteration changes no other file.')
  end
  preview.file = (preview.file + step - 1) % #preview.files + 1
  show(preview)
end

---@param preview evolve.Preview
local function map_keys(preview)
  local function stepper(go, step)
    return function()
      task.run(go, preview, step)
    end
  end
  local maps = {
    accept = { '<Cmd>Evolve accept<CR>', 'Accept this iteration' },
    reject = { '<Cmd>Evolve reject<CR>', 'Reject this run' },
    next = { stepper(move, 1), 'Next iteration' },
    previous = { stepper(move, -1), 'Previous iteration' },
    next_file = { stepper(turn, 1), 'Next file' },
    previous_file = { stepper(turn, -1), 'Previous file' },
    close = { M.close, 'Close the preview' },
  }
  for name, map in pairs(maps) do
    if preview.keys[name] then
      preview.tab:map(preview.keys[name], unpack(map))
    end
  end
end

--- With nothing on offer, the latest attempt shows why there is none.
---@param run evolve.Run
---@return integer?
local function first_to_show(run)
  local iteration = run.best
    or run.unconfirmed
    or vim.iter(run.iterations):rfind(function(one)
      return one.has_candidate
    end)
    or run.iterations[#run.iterations]
  return iteration and iteration.iteration
end

---@async
---@param client vim.lsp.Client
---@param run evolve.Run
---@param iteration? integer
function M.open(client, run, iteration)
  iteration = iteration or first_to_show(run) or task.refuse('No iteration: ' .. run.verdict .. '.')
  local files = fetch(client, run.run, iteration)
  if not run.iterations[iteration] then -- It ended while the user was choosing.
    run = runs.find(runs.fetch(client), run.run) or run
  end
  M.close()
  current = {
    client = client,
    run = run,
    iteration = iteration,
    wanted = iteration,
    files = files,
    file = 1,
    tab = tab.open(run.title),
    keys = config.get().keys,
  }
  map_keys(current)
  show(current)
end

--- The preview, if the cursor is in it.
---@return evolve.Preview?
function M.focused()
  local preview = open_one()
  return preview and preview.tab:has_focus() and preview or nil
end

--- Follows a run that goes on, or is decided elsewhere.
---@param client vim.lsp.Client
---@param all evolve.Run[]
function M.update(client, all)
  local preview = open_one()
  local run = preview and preview.client == client and runs.find(all, preview.run.run)
  if preview and run and run.iterations[preview.iteration] then
    preview.run = run
    caption(preview)
  end
end

---@param id? string Only if it shows this run.
function M.close(id)
  if current and (id or current.run.run) == current.run.run then
    current.tab:close()
    current = nil
  end
end

return M
