--- The public interface. See `:help evolve`.
local M = {}

--- Optional: the plugin works without it.
---@param options? evolve.Options
function M.setup(options)
  require('evolve.config').set(options)
end

--- What is going on or waits for a decision, escaped for 'statusline'.
---@return string
function M.statusline()
  -- A statusline is drawn long before there is a server, and must not load the plugin.
  local runs = package.loaded['evolve.runs']
  if not runs then
    return ''
  end
  local parts = vim.tbl_map(function(run)
    return ('%s: %s'):format(run.title, run.label)
  end, runs.active())
  for _, client in ipairs(require('evolve.server').clients()) do
    local command = require('evolve.profile').under_way(client)
    vim.list_extend(parts, { command and 'Profiling ' .. command })
  end
  return require('evolve.text').for_statusline(table.concat(parts, ' | '))
end

return M
