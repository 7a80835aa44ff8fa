--- What the servers have logged. Neovim's own log drops most of it, and escapes the line ends.
local text = require('evolve.text')
local windows = require('evolve.windows')

local M = {}

local MOST_LINES = 5000

local lines = {} ---@type string[]

---@param message string
function M.add(message)
  vim.list_extend(lines, text.lines(message))
  if #lines > 2 * MOST_LINES then
    lines = vim.list_slice(lines, #lines - MOST_LINES + 1)
  end
end

--- In a window below, with the cursor at the end.
function M.show()
  local buf = windows.scratch()
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines[1] and lines or { 'Nothing is logged yet.' })
  vim.bo[buf].modifiable = false
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buf, desc = 'Close the log' })
  local win = vim.api.nvim_open_win(buf, true, { split = 'below', win = -1 })
  vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), 0 })
end

return M
