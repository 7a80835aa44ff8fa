--- The words around the preview's diff: each pane's winbar and statusline, and the details.
local text = require('evolve.text')
require('evolve.highlights')

local M = {}

---@class evolve.Captions
---@field winbars table<evolve.Pane, string>
---@field statuslines table<evolve.Pane, string>
---@field details { label: string, text: string }[]

---@param group string
---@param words string
---@return string
local function coloured(group, words)
  return ('%%#%s#%s%%*'):format(group, text.for_statusline(words))
end

---@param run evolve.Run
---@param shown evolve.Iteration
---@return string
local function outcome(run, shown)
  local is_sound = shown.outcome == 'kept' and not shown.is_unconfirmed
  local group = is_sound and 'EvolveKept' or 'EvolveDiscarded'
  local label = coloured(group, shown.label)
  return (' Iteration %d/%d  %s%%<'):format(shown.iteration, #run.iterations, label)
end

---@param words string
---@return string
local function footer(words)
  return (' %%<%s%%= %%P '):format(text.for_statusline(words))
end

--- Only the keys that would do something.
---@param run evolve.Run
---@param shown evolve.Iteration
---@param files integer
---@param keys evolve.Keys
---@return string
local function key_hints(run, shown, files, keys)
  local hints = {}
  local function offer(is_useful, key, meaning)
    if is_useful and key then
      table.insert(hints, ('%s %s'):format(coloured('EvolveKey', key), meaning))
    end
  end
  offer(shown.can_apply, keys.accept, files > 1 and 'accept all files' or 'accept')
  offer(files > 1, keys.next_file, 'next file')
  offer(shown.can_reject, keys.reject, 'reject run')
  offer(shown.iteration > 1, keys.previous, 'previous')
  offer(shown.iteration < #run.iterations, keys.next, 'next')
  offer(true, keys.close, 'close')
  return ' ' .. table.concat(hints, '   ') .. '%<'
end

--- The diff is against the original, so it also holds the changes of these iterations.
---@param run evolve.Run
---@param shown evolve.Iteration
---@return string
local function ancestry(run, shown)
  local lines, wanted = {}, shown.parent
  for one in vim.iter(run.iterations):rev() do
    if one.iteration == wanted then
      table.insert(lines, ('%d: %s'):format(wanted, text.one_line(one.summary)))
      wanted = one.parent
    end
  end
  return table.concat(lines, '\n')
end

---@param run evolve.Run
---@param shown evolve.Iteration
local function details(run, shown)
  local rows = {}
  local function add(label, words)
    if words ~= '' then
      table.insert(rows, { label = label, text = words })
    end
  end
  -- What decides comes first, since the pane may be too short for all of it.
  local leader = shown.is_best and run.best or shown.is_unconfirmed and run.unconfirmed
  add('Result', leader and leader == (run.best or run.unconfirmed) and run.verdict or '')
  add(shown.outcome == 'kept' and 'Note' or 'Reason', shown.note)
  add('Change', shown.has_candidate and shown.summary or 'None: there is no code to compare.')
  add('Built on', shown.has_candidate and ancestry(run, shown) or '')
  add('Checked', leader and table.concat(leader.evidence, '\n') or '')
  return rows
end

---@param preview evolve.Preview
---@return evolve.Captions
function M.of(preview)
  local run, files = preview.run, preview.files
  local shown, path = run.iterations[preview.iteration], files[preview.file].path
  local place = #files > 1 and ('File %d/%d  %s'):format(preview.file, #files, path) or run.title
  return {
    winbars = {
      original = ' Original  %<' .. text.for_statusline(place),
      candidate = outcome(run, shown),
      details = key_hints(run, shown, #files, preview.keys),
    },
    statuslines = {
      original = footer(path),
      candidate = footer(shown.model),
      details = footer(('%s: %s'):format(run.run, run.label)),
    },
    details = details(run, shown),
  }
end

return M
