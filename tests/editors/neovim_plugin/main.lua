-- `nvim -l main.lua SCENARIO`, for test_neovim_plugin.py.
package.path = vim.fs.dirname(arg[0]) .. '/?.lua;' .. package.path
local editor = require('editor')

local passed, failure = xpcall(function()
  require('scenarios')[arg[1]]()
  editor.assert_no_prompt()
  local said = editor.eval('execute("messages")')
  assert(not (said:find('stack traceback') or said:find('E%d+:')), said)
  editor.close()
end, debug.traceback)
if not passed then
  io.stderr:write(failure, '\n\n', select(2, pcall(editor.screen)), '\n')
  os.exit(1)
end
