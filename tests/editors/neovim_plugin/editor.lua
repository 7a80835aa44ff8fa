--- A second Neovim in a terminal of this one. It is typed at, and its screen is read, so a test
--- sees what a user would: prompts, winbars and virtual text included.
local M = {}

local PATIENCE_MS = 60000
local HIT_ENTER = 'Press ENTER'

local terminal, job, channel

---@return string
function M.screen()
  return table.concat(vim.api.nvim_buf_get_lines(terminal, 0, -1, true), '\n')
end

---@param words string
---@return boolean
function M.shows(words)
  return M.screen():find(words, 1, true) ~= nil
end

---@param what string
---@param condition fun(): any
function M.wait(what, condition)
  local is_met = vim.wait(PATIENCE_MS, function()
    return condition() and true or false
  end, 20)
  assert(is_met, 'waited in vain for ' .. what)
end

--- Waits for all of these to be on the screen. A prompt that is not among them is a failure.
---@param ... string
function M.sees(...)
  local wanted = { ... }
  M.wait(table.concat(wanted, ' and '), function()
    return vim.iter(wanted):all(M.shows)
  end)
  if not vim.list_contains(wanted, HIT_ENTER) then
    M.assert_no_prompt()
  end
end

---@param words string
function M.sees_no(words)
  M.wait(words .. ' to go', function()
    return not M.shows(words)
  end)
end

function M.assert_no_prompt()
  assert(vim.rpcrequest(channel, 'nvim_get_mode').mode ~= 'r', 'there is a hit-enter prompt')
end

---@param keys string
function M.type(keys)
  vim.rpcrequest(channel, 'nvim_input', keys)
end

---@param line string
function M.command(line)
  M.type((':%s<CR>'):format((line:gsub('<', '<lt>'))))
end

--- A long answer, which waits for a key.
---@param words string
function M.reads(words)
  M.sees(words, HIT_ENTER)
  M.type('<CR>')
  M.sees_no(HIT_ENTER)
end

--- Answers the built-in `vim.ui.select` with the row that has these words.
---@param words string
function M.pick(words)
  M.sees(words, 'Type number')
  M.type(assert(('\n' .. M.screen()):match('\n(%d+): [^\n]*' .. vim.pesc(words))) .. '<CR>')
  M.sees_no('Type number')
end

---@param code string
---@return any
function M.lua(code, ...)
  return vim.rpcrequest(channel, 'nvim_exec_lua', code, { ... })
end

---@param expression string
---@return any
function M.eval(expression)
  return vim.rpcrequest(channel, 'nvim_eval', expression)
end

--- Waits for a Vimscript expression to have this value.
---@param expression string
---@param expected any
function M.finds(expression, expected)
  M.wait(('%s to be %s'):format(expression, vim.inspect(expected)), function()
    return vim.deep_equal(M.eval(expression), expected)
  end)
end

---@param how { init?: string, files?: string[], env?: table, columns?: integer }
function M.open(how)
  local init, socket = vim.fn.tempname() .. '.lua', vim.fn.tempname()
  local user = ('vim.opt.runtimepath:prepend(%q)\n%s'):format(vim.env.EVOLVE_PLUGIN, how.init or '')
  vim.fn.writefile(vim.split(user, '\n'), init)
  terminal = vim.api.nvim_create_buf(false, true)
  local window = { relative = 'editor', row = 0, col = 0, width = how.columns or 120, height = 40 }
  vim.o.columns, vim.o.lines = window.width, window.height + 1
  vim.api.nvim_open_win(terminal, true, window)
  local cmd = { vim.v.progpath, '-u', init, '-i', 'NONE', '-n', '--listen', socket }
  job = vim.fn.jobstart(vim.list_extend(cmd, how.files or {}), { term = true, env = how.env })
  M.wait('Neovim', function()
    local is_listening, id = pcall(vim.fn.sockconnect, 'pipe', socket, { rpc = true })
    channel = id
    return is_listening
  end)
  M.wait('the first screen', function()
    return M.screen():find('%S')
  end)
end

function M.close()
  M.type('<Esc><C-\\><C-n>:qall!<CR>')
  assert(vim.fn.jobwait({ job }, PATIENCE_MS)[1] == 0, 'Neovim did not quit cleanly')
end

return M
