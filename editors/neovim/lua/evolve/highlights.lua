--- The plugin's highlight groups. Requiring this defines them; `:highlight clear` keeps them.
local LINKS = {
  EvolveVirtualText = 'DiagnosticVirtualTextHint',
  EvolveKept = 'DiagnosticOk',
  EvolveDiscarded = 'DiagnosticWarn',
  EvolveRemoved = 'DiffDelete',
  EvolveFiller = 'NonText',
  EvolveKey = 'Special',
  EvolveLabel = 'Comment',
}

for group, link in pairs(LINKS) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end
