if vim.g.loaded_evolve then
  return
end
vim.g.loaded_evolve = true

if vim.fn.has('nvim-0.11') == 0 then
  return vim.notify('evolve needs Neovim 0.11 or newer.', vim.log.levels.WARN)
end

vim.api.nvim_create_user_command('Evolve', function(command)
  require('evolve.command').run(command.args, command.bang)
end, {
  desc = 'Evolve a slow command or what is at the cursor, and decide on the result',
  nargs = '*',
  bang = true,
  complete = function(lead, line, column)
    return require('evolve.command').complete(lead, line:sub(1, column))
  end,
})

local mapped = {
  'profile',
  'faster',
  'flame',
  'clear',
  'start',
  'stop',
  'resume',
  'preview',
  'accept',
  'reject',
  'restore',
  'runs',
  'report',
  'log',
}
for _, name in ipairs(mapped) do
  vim.keymap.set('n', ('<Plug>(evolve-%s)'):format(name), ('<Cmd>Evolve %s<CR>'):format(name))
end

local group = vim.api.nvim_create_augroup('evolve', {})

-- A file of any type can have a marked block.
vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufWritePost', 'FileType' }, {
  group = group,
  callback = function(event)
    vim.schedule(function()
      require('evolve.others').attach(event.buf)
    end)
  end,
})

-- Not `on_attach`, which is left for the user's own configuration.
vim.api.nvim_create_autocmd('LspAttach', {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'evolve_lsp' then
      require('evolve.handlers').attach(client, event.buf)
    end
  end,
})

vim.lsp.enable('evolve_lsp')
