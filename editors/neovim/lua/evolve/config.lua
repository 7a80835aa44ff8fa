--- The plugin's options: the defaults, then `vim.g.evolve`, then `setup()`.
local M = {}

---@class evolve.Keys
---@field accept? string|false
---@field reject? string|false
---@field next? string|false
---@field previous? string|false
---@field next_file? string|false
---@field previous_file? string|false
---@field close? string|false

---@class evolve.Options
---@field cmd? string|string[] The server's program, or the whole command.
---@field autostart? boolean Start the server with the first file, not the first `:Evolve`.
---@field virtual_text? boolean Show a run's state or a profile's share on its function.
---@field keys? evolve.Keys Those of the preview.
---@field settings? table<string, any> The server's, which checks them.

---@type evolve.Options
local DEFAULTS = {
  autostart = true,
  virtual_text = true,
  -- None may be the start of one of Neovim's own, or the rest of that would land in the file.
  keys = {
    accept = 'ga',
    reject = 'gR',
    next = ']i',
    previous = '[i',
    next_file = ']f',
    previous_file = '[f',
    close = 'q',
  },
  settings = {},
}

local function is_word(value)
  return type(value) == 'string' and value ~= ''
end

local function is_boolean(value)
  return type(value) == 'boolean'
end

local function is_map(value)
  return type(value) == 'table' and value[1] == nil
end

local function is_command(value)
  return is_word(value) or (vim.islist(value) and #value > 0 and vim.iter(value):all(is_word))
end

local function is_key(value)
  return value == false or is_word(value)
end

local function is_json_object(value)
  return is_map(value) and (pcall(vim.json.encode, value))
end

---@class evolve.Rule
---@field accepts fun(value: any): boolean
---@field expected string
---@field fields? table<string, evolve.Rule>

---@type evolve.Rule
local KEY = { accepts = is_key, expected = 'a key such as "ga", or false' }

---@type table<string, evolve.Rule>
local RULES = {
  cmd = { accepts = is_command, expected = 'a path, or a list of a program and its arguments' },
  autostart = { accepts = is_boolean, expected = 'true or false' },
  virtual_text = { accepts = is_boolean, expected = 'true or false' },
  settings = { accepts = is_json_object, expected = 'a table such as { iterations = 20 }' },
  keys = {
    accepts = is_map,
    expected = 'a table such as { accept = "ga" }',
    fields = {
      accept = KEY,
      reject = KEY,
      next = KEY,
      previous = KEY,
      next_file = KEY,
      previous_file = KEY,
      close = KEY,
    },
  },
}

--- The valid part of `given`. The rest is described in `problems`.
---@param given table
---@param rules table<string, evolve.Rule>
---@param prefix string
---@param problems string[]
---@return table
local function checked(given, rules, prefix, problems)
  local valid = {}
  for name, value in pairs(given) do
    local rule, path = rules[name], prefix .. tostring(name)
    if not rule then
      local known = vim.fn.join(vim.fn.sort(vim.tbl_keys(rules)), ', ')
      table.insert(problems, ('There is no option `%s`. Use one of %s.'):format(path, known))
    elseif not rule.accepts(value) then
      local shown = vim.inspect(value, { newline = ' ', indent = '' })
      table.insert(problems, ('`%s` is %s, but must be %s.'):format(path, shown, rule.expected))
    else
      valid[name] = rule.fields and checked(value, rule.fields, path .. '.', problems) or value
    end
  end
  return valid
end

local from_setup ---@type any
local reported = {} ---@type table<string, true>

--- Read afresh each time, so that the order of the user's configuration does not matter.
---@return evolve.Options options
---@return string[] problems
function M.read()
  local options, problems = DEFAULTS, {}
  for _, given in ipairs({ vim.g.evolve or {}, from_setup or {} }) do
    if is_map(given) then
      options = vim.tbl_deep_extend('force', options, checked(given, RULES, '', problems))
    else
      table.insert(problems, 'The options must be a table such as { virtual_text = false }.')
    end
  end
  return options, problems
end

--- The options. One that is wrong is reported once, and has its default.
---@return evolve.Options
function M.get()
  local options, problems = M.read()
  local report = table.concat(problems, '\n')
  if report ~= '' and not reported[report] then
    reported[report] = true
    vim.schedule(function()
      require('evolve.messages').say(report .. ' See :help evolve-options', vim.log.levels.ERROR)
    end)
  end
  return options
end

---@param options? evolve.Options
function M.set(options)
  from_setup = options
  M.get()
end

return M
