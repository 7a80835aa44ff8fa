--- Keeps a model's words and a repository's names as text, wherever they are shown.
local M = {}

---@param text string
---@return string
function M.one_line(text)
  return vim.trim((text:gsub('[%z\1-\31\127]+', ' ')))
end

--- For 'statusline' and 'winbar', where `%{}` would be evaluated.
---@param text string
---@return string
function M.for_statusline(text)
  return (M.one_line(text):gsub('%%', '%%%%'))
end

---@param text string
---@return string[]
function M.lines(text)
  return vim.split((text:gsub('\r?\n$', '')), '\r?\n')
end

--- The start of one line, in at most `width` cells.
---@param text string
---@param width integer
---@return string
function M.cut(text, width)
  if vim.api.nvim_strwidth(text) <= width then
    return text
  end
  for length = width - 1, 1, -1 do
    local start = vim.fn.strcharpart(text, 0, length)
    if vim.api.nvim_strwidth(start) < width then
      return start .. '…'
    end
  end
  return '…'
end

return M
