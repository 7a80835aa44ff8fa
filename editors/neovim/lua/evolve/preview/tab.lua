--- The preview's tab page: the original and a candidate side by side, with details below.
local text = require('evolve.text')
local windows = require('evolve.windows')

local api = vim.api

local namespace = api.nvim_create_namespace('evolve.preview')

local LABEL_WIDTH = 11
local DETAILS_SHARE = 0.3 -- Of the screen's height, at most.
local DETAILS_OPTIONS = {
  number = false,
  relativenumber = false,
  signcolumn = 'no',
  foldcolumn = '0',
  foldenable = false,
  colorcolumn = '',
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = 'column:' .. LABEL_WIDTH,
  winfixheight = true,
}

-- A plain diff shows removed lines in the colour of added ones, and filler in that of removed.
local HIGHLIGHTS = {
  original = 'DiffAdd:EvolveRemoved,DiffDelete:EvolveFiller',
  candidate = 'DiffDelete:EvolveFiller',
}

---@alias evolve.Pane 'original'|'candidate'|'details'

---@class evolve.Tab
---@field private bufs table<evolve.Pane, integer>
---@field private wins table<evolve.Pane, integer>
---@field private origin integer The window to go back to.
---@field private path? string The file that the panes are coloured for.
---@field private details? table What that pane shows.
local Tab = {}
Tab.__index = Tab

---@param buf integer
---@param lines string[]
local function fill(buf, lines)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
end

--- Without a 'filetype', which would bring language servers and linters to a model's code.
---@param buf integer
---@param path string
local function colour(buf, path)
  local filetype = vim.filetype.match({ filename = path })
  vim.treesitter.stop(buf)
  if
    filetype and not pcall(vim.treesitter.start, buf, vim.treesitter.language.get_lang(filetype))
  then
    vim.bo[buf].syntax = filetype
  end
end

---@param title string
---@return evolve.Tab
function Tab.open(title)
  local self = setmetatable({ bufs = {}, wins = {}, origin = api.nvim_get_current_win() }, Tab)
  for _, pane in ipairs({ 'original', 'candidate', 'details' }) do
    local buf = windows.scratch()
    self.bufs[pane] = buf
    vim.bo[buf].undolevels = -1
    api.nvim_buf_set_name(buf, ('evolve://%s/%s'):format(pane, text.one_line(title)))
    api.nvim_create_autocmd('BufWipeout', {
      buffer = buf,
      callback = vim.schedule_wrap(function()
        self:close()
      end),
    })
  end
  local bufs, wins = self.bufs, self.wins
  wins.original = windows.open_tab(bufs.original)
  wins.details = api.nvim_open_win(bufs.details, false, { split = 'below', win = -1 })
  wins.candidate = api.nvim_open_win(bufs.candidate, true, { split = 'right' })
  for name, value in pairs(DETAILS_OPTIONS) do
    vim.wo[wins.details][0][name] = value
  end
  for pane, highlights in pairs(HIGHLIGHTS) do
    vim.wo[wins[pane]][0].winhighlight = highlights
  end
  return self
end

---@return boolean
function Tab:is_open()
  return vim.iter(pairs(self.wins)):all(function(pane, win)
    return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == self.bufs[pane]
  end)
end

---@return boolean
function Tab:has_focus()
  return vim.list_contains(vim.tbl_values(self.bufs), api.nvim_get_current_buf())
end

---@param key string
---@param action string|function
---@param description string
function Tab:map(key, action, description)
  for _, buf in pairs(self.bufs) do
    vim.keymap.set('n', key, action, { buffer = buf, nowait = true, desc = description })
  end
end

---@param path string
---@param original string
---@param modified? string Without it, the original is shown alone.
---@param line integer Where the cursor goes. The candidate is last, and the original follows it.
function Tab:compare(path, original, modified, line)
  local sides = { self.wins.original, self.wins.candidate }
  if path ~= self.path then
    self.path = path
    colour(self.bufs.original, path)
    colour(self.bufs.candidate, path)
  end
  fill(self.bufs.original, text.lines(original))
  fill(self.bufs.candidate, text.lines(modified or ''))
  for _, win in ipairs(sides) do
    api.nvim_win_call(win, modified and vim.cmd.diffthis or vim.cmd.diffoff)
  end
  api.nvim_win_call(self.wins.candidate, vim.cmd.diffupdate)
  for _, win in ipairs(sides) do
    api.nvim_win_call(win, function()
      vim.fn.cursor(math.min(line, vim.fn.line('$')), 1)
      vim.cmd('normal! zz')
    end)
  end
end

---@param captions evolve.Captions
function Tab:caption(captions)
  for pane, winbar in pairs(captions.winbars) do
    vim.wo[self.wins[pane]][0].winbar = winbar
    vim.wo[self.wins[pane]][0].statusline = captions.statuslines[pane]
  end
  if not vim.deep_equal(captions.details, self.details) then -- The user may be reading them.
    self.details = captions.details
    self:describe(captions.details)
  end
end

---@private
---@param rows { label: string, text: string }[]
function Tab:describe(rows)
  local buf, win, lines = self.bufs.details, self.wins.details, {}
  for _, row in ipairs(rows) do
    for index, line in ipairs(text.lines(row.text)) do
      local label = index == 1 and ' ' .. row.label or ''
      table.insert(lines, label .. (' '):rep(LABEL_WIDTH - #label) .. line)
    end
  end
  fill(buf, lines)
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for row = 0, #lines - 1 do
    local mark = { end_col = LABEL_WIDTH, hl_group = 'EvolveLabel' }
    api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
  end
  local needed = api.nvim_win_text_height(win, {}).all + 1 -- With the winbar.
  api.nvim_win_set_height(win, math.min(needed, math.floor(vim.o.lines * DETAILS_SHARE)))
  api.nvim_win_set_cursor(win, { 1, 0 })
end

--- Closes only its own windows: the user may have opened others beside them.
function Tab:close()
  local had_focus = self:has_focus()
  for _, buf in pairs(self.bufs) do
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  if had_focus and api.nvim_win_is_valid(self.origin) then
    api.nvim_set_current_win(self.origin)
  end
end

return { open = Tab.open }
