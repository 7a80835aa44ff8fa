--- Attaches the server to a file of another type, if it has a marked block or may be a prompt.
local M = {}

local MARKER = [[\CEVOLVE-BLOCK-\(START\|END\)]]
local SEARCH_MS = 100
local TEXTS = { 'md', 'markdown', 'mdx', 'mdc', 'txt', 'text', 'rst', 'prompt' }
--- Beside one of these, a text may well be a prompt. The server decides what is offered.
local SIGNS = { 'suite.toml', 'SKILL.md' }

---@param buf integer
---@return boolean
local function is_marked(buf)
  return vim.api.nvim_buf_call(buf, function()
    return vim.fn.search(MARKER, 'cnw', 0, SEARCH_MS) > 0
  end)
end

---@param buf integer
---@return boolean
local function may_be_prompt(buf)
  local file = vim.api.nvim_buf_get_name(buf)
  if not vim.list_contains(TEXTS, vim.fn.fnamemodify(file, ':e'):lower()) then
    return false
  end
  local has_sign = vim.iter(SIGNS):any(function(name)
    return vim.uv.fs_stat(vim.fs.joinpath(vim.fs.dirname(file), name)) ~= nil
  end)
  return has_sign
    or vim.fs.root(buf, 'evolve.toml') ~= nil
    or require('evolve.config').get().settings.suite ~= nil
end

---@param buf integer
function M.attach(buf)
  local is_file = vim.api.nvim_buf_is_loaded(buf) and vim.bo[buf].buftype == ''
  if is_file and (is_marked(buf) or may_be_prompt(buf)) then
    require('evolve.server').attach(buf)
  end
end

return M
