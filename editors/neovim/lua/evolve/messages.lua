--- Tells the user things, through their notifier if they have one.
local text = require('evolve.text')

local M = {}

local PREFIX = 'evolve: '
local RETRY_MS = 200
local LONGEST = 600 -- Cells. More could fill the screen, and bring up the pager.

---@return boolean
local function has_notifier()
  return not debug.getinfo(vim.notify, 'S').source:find('vim[/\\]_')
end

--- A message would scroll a command line or a prompt away from under the user's fingers.
---@param show fun()
local function when_free(show)
  if vim.api.nvim_get_mode().mode:find('^[cr]') then
    vim.defer_fn(function()
      when_free(show)
    end, RETRY_MS)
  else
    show()
  end
end

---@param message string
---@param level? integer
local function echo(message, level)
  local groups = { [vim.log.levels.WARN] = 'WarningMsg', [vim.log.levels.ERROR] = 'ErrorMsg' }
  return { { PREFIX .. message, groups[level] } }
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
    vim.api.nvim_echo(echo(text.cut(whole, LONGEST), level), true, {})
    vim.cmd.redraw() -- Takes back the prompt.
    vim.api.nvim_echo(echo(short, level), false, {})
  end)
end

return M
