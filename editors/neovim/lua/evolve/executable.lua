--- Finds the server's program.
---
--- Neovim does not ask whether a workspace is trusted, so opening a file must run nothing of it:
--- a `.venv` counts only once the user has activated it, and a relative PATH entry never does.
local config = require('evolve.config')

local M = {}

local PROGRAM = 'evolve-lsp'
local INSTALL = 'Run `pipx install .` in a clone of evolve-lsp.'

---@class evolve.Search
---@field cmd? string[]
---@field problem? string The cause and the remedy, if there is no `cmd`.
---@field steps string[] Where it looked, and what it found there.

---@param folders string[]
---@return string?
local function first_in(folders)
  for _, folder in ipairs(folders) do
    local path = vim.fs.joinpath(folder, PROGRAM)
    if vim.startswith(folder, '/') and vim.fn.executable(path) == 1 then
      return path
    end
  end
end

--- The user's own choice has no fallback, which would hide a typing error.
---@param source string
---@param given string|string[]
---@return evolve.Search
local function chosen(source, given)
  local cmd = type(given) == 'table' and vim.deepcopy(given) or { given }
  cmd[1] = vim.startswith(cmd[1], '~') and vim.fs.normalize(cmd[1]) or cmd[1]
  local steps = { ('%s: %s'):format(source, table.concat(cmd, ' ')) }
  if vim.fn.executable(cmd[1]) == 1 then
    return { cmd = cmd, steps = steps }
  end
  return { problem = ('Correct %s: %s is not a program.'):format(source, cmd[1]), steps = steps }
end

---@return evolve.Search
function M.find()
  local overridden, option = vim.lsp.config.evolve_lsp.cmd, config.get().cmd
  if type(overridden) == 'table' then
    return chosen('`cmd` of vim.lsp.config', overridden)
  elseif option then
    return chosen('the option `cmd`', option)
  end
  local steps = { 'the option `cmd`: not set' }
  local places = {
    { name = '$VIRTUAL_ENV', folders = vim.env.VIRTUAL_ENV and { vim.env.VIRTUAL_ENV .. '/bin' } },
    { name = '$PATH', folders = vim.env.PATH and vim.split(vim.env.PATH, ':') },
  }
  for _, place in ipairs(places) do
    local name, folders = place.name, place.folders
    local path = folders and first_in(folders)
    table.insert(steps, ('%s: %s'):format(name, path or (folders and 'not there' or 'not set')))
    if path then
      return { cmd = { path }, steps = steps }
    end
  end
  return { problem = 'No server. ' .. INSTALL, steps = steps }
end

return M
