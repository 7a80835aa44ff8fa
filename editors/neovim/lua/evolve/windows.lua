--- Buffers and windows, through the API alone: no name ever becomes part of an Ex command.
local api = vim.api

local M = {}

---@param uri string
---@return integer? buf Nothing if the file is gone: an empty buffer would pass for it.
function M.load(uri)
  local path = vim.uri_to_fname(uri)
  if not vim.uv.fs_stat(path) and vim.fn.bufloaded(path) == 0 then
    return nil
  end
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ':.'))
  vim.fn.bufload(buf)
  vim.bo[buf].buflisted = true
  return buf
end

--- Goes to a window that shows the buffer. If there is none, shows it at `line`.
---@param buf integer
---@param line integer
function M.visit(buf, line)
  if api.nvim_get_current_buf() == buf then
    return
  end
  local here = vim.fn.bufwinid(buf)
  local win = here ~= -1 and here or vim.fn.win_findbuf(buf)[1]
  if win then
    return api.nvim_set_current_win(win)
  end
  if vim.bo.buftype ~= '' or vim.wo.winfixbuf or (vim.bo.modified and not vim.o.hidden) then
    api.nvim_open_win(buf, true, { split = 'above' })
  else
    api.nvim_win_set_buf(0, buf)
  end
  api.nvim_win_set_cursor(0, { math.min(line, api.nvim_buf_line_count(buf)), 0 })
end

--- A buffer for untrusted text. It reads no modelines, and goes with its last window.
---@return integer buf
function M.scratch()
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].modeline = false
  vim.bo[buf].bufhidden = 'wipe'
  return buf
end

---@param buf integer
---@return integer win
function M.open_tab(buf)
  vim.cmd(('tab sbuffer %d'):format(buf))
  return api.nvim_get_current_win()
end

--- The loaded buffers of the files that lie directly in a folder.
---@param folder string With its links resolved.
---@return integer[]
function M.files_in(folder)
  return vim.tbl_filter(function(buf)
    local file = api.nvim_buf_is_loaded(buf) and vim.uv.fs_realpath(api.nvim_buf_get_name(buf))
    return file and vim.fs.dirname(file) == folder or false
  end, api.nvim_list_bufs())
end

--- Opens a file in a tab page, as it is on disk now. It may hold a model's modeline: none is read.
---@param path string
---@return integer buf
function M.edit_untrusted(path)
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ':.'))
  local was_loaded = api.nvim_buf_is_loaded(buf)
  vim.bo[buf].modeline = false
  vim.bo[buf].buflisted = true
  api.nvim_set_current_win(vim.fn.win_findbuf(buf)[1] or M.open_tab(buf))
  if was_loaded and not vim.bo[buf].modified then
    vim.cmd('silent edit')
  end
  return buf
end

return M
