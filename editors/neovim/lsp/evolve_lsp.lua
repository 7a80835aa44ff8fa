-- Neovim reads this for the first file of any type, so nothing is required until it is called.

---@param module string
---@param name string
---@return function
local function lazy(module, name)
  return function(...)
    return require(module)[name](...)
  end
end

---@type vim.lsp.Config
return {
  cmd = lazy('evolve.server', 'spawn'),
  filetypes = {
    'python',
    'javascript',
    'javascriptreact',
    'typescript',
    'typescriptreact',
    'go',
    'rust',
    'c',
    'cpp',
    'java',
    'ruby',
    'cs',
    'php',
    'kotlin',
    'scala',
    'julia',
    'r',
    'sh',
    'bash',
  },
  root_markers = { 'evolve.toml', 'pyproject.toml', 'setup.py', '.git' },
  root_dir = lazy('evolve.server', 'autostart'),
  capabilities = {
    experimental = { evolve = { announcesEnd = true, settingPrefix = 'settings.' } },
  },
  commands = {
    ['evolve.showDiff'] = lazy('evolve.handlers', 'show_diff'),
  },
  handlers = {
    ['evolve/event'] = lazy('evolve.handlers', 'event'),
    ['evolve/notice'] = lazy('evolve.handlers', 'show_message'),
    ['evolve/profile'] = lazy('evolve.handlers', 'profile'),
    ['window/logMessage'] = lazy('evolve.handlers', 'log_message'),
    ['window/showMessage'] = lazy('evolve.handlers', 'show_message'),
    ['window/showMessageRequest'] = lazy('evolve.handlers', 'ask'),
    ['workspace/applyEdit'] = lazy('evolve.handlers', 'apply_edit'),
    ['workspace/configuration'] = lazy('evolve.handlers', 'configuration'),
    ['workspace/inlayHint/refresh'] = lazy('evolve.handlers', 'refresh'),
  },
}
