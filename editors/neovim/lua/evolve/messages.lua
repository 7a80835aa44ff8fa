--- Tells the user things, through their notifier if they have one.
local text = require('evolve.text')

local M = {}

local PREFIX = 'evolve: '
local RETRY_MS = 100
local LONGEST = 600 -- Cells. More could fill the screen, and bring up the pager.

---@return boolean
local function has_notifier()
  return not debug.getinfo(vim.notify, 'S').source:find('vim[/\\]_')
end

local waiting = {} ---@type fun()[]

local function flush()
  if vim.api.nvim_get_mode().mode:find('^nt?$') then
    while waiting[1] do
      table.remove(waiting, 1)()
    end
  else
    vim.defer_fn(flush, RETRY_MS)
  end
end

--- Waits for Normal mode. Elsewhere 'showmode' would hide the message, or the message would
--- scroll a command line away from under the user's fingers.
---@param show fun()
local function when_free(show)
  table.insert(waiting, show)
  if #waiting == 1 then
    flush()
  end
end

---@param message string
---@param level? integer
local function echo(message, level)
  local groups = { [vim.log.levels.WARN] = 'WarningMsg', [vim.log.levels.ERROR] = 'ErrorMsg' }
  return { { PREFIX .. message, groups[level] } }
end

--- The server's message, with a line that names the commands for its remedies.
---@param notice evolve.Notice
---@param last? string A further one.
---@return string
function M.with_remedies(notice, last)
  local remedies, steps = notice.remedies or { settings = {} }, {}
  vim.list_extend(steps, { remedies.log and 'For the output, :Evolve log' or nil })
  vim.list_extend(steps, { remedies.settings[1] and 'See :help evolve-settings' or nil })
  vim.list_extend(steps, { last })
  return vim.trim(notice.message .. '\n' .. table.concat(steps, '   '))
end

--- In full, even if that takes a hit-enter prompt: for answers, and for failures.
---@param message string
---@param level? integer
function M.say(message, level)
  if has_notifier() then
    return vim.notify(message, level or vim.log.levels.INFO, { title = 'evolve' })
  end
  when_free(function()
    vim.cmd.redraw()
    vim.api.nvim_echo(echo(message, level), true, {})
  end)
end

--- Without ever prompting: for news that comes while the user does something else.
--- What does not fit the command line is in `:messages`.
---@param message string
---@param level? integer
---@param next_step? string Is never cut.
function M.mention(message, level, next_step)
  local whole = text.one_line(message .. ' ' .. (next_step or ''))
  local room = vim.v.echospace - #PREFIX
  if has_notifier() or vim.api.nvim_strwidth(whole) <= room then
    return M.say(whole, level)
  end
  local ending = ' ' .. (next_step or '(:messages)')
  local short = text.cut(text.one_line(message), room - #ending) .. ending
  when_free(function()
    -- Unlike nvim_echo(), this leaves the prompt for later, and a redraw takes it back.
    vim.cmd.echomsg(vim.fn.string(PREFIX .. text.cut(whole, LONGEST)))
    vim.cmd.redraw()
    vim.api.nvim_echo(echo(short, level), false, {})
  end)
end

return M
