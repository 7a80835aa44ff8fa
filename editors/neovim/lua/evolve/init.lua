--- The public interface. See `:help evolve`.
local M = {}

--- Optional: the plugin works without it.
---@param options? evolve.Options
function M.setup(options)
  require('evolve.config').set(options)
end

--- The runs that are going on or wait for a decision, escaped for 'statusline'.
---@return string
function M.statusline()
  -- A statusline is drawn long before there is a server, and must not load the plugin.
  local runs = package.loaded['evolve.runs']
  if not runs then
    return ''
  end
  local parts = vim.tbl_map(function(run)
    return ('%s: %s'):format(run.target.name, run.label)
  end, runs.active())
  return require('evolve.text').for_statusline(table.concat(parts, ' | '))
end

return M
