local M = {}

--- Removes the null fields, in place. Neovim 0.11 drops them, but 0.12 gives a truthy `vim.NIL`.
---@param value any
---@return any
function M.without_nulls(value)
  if value == vim.NIL then
    return nil
  elseif type(value) == 'table' then
    for key, field in pairs(value) do
      value[key] = M.without_nulls(field)
    end
  end
  return value
end

return M
