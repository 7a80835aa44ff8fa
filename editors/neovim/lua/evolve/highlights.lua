--- The plugin's highlight groups. Requiring this defines them; `:highlight clear` keeps them.
local LINKS = {
  EvolveVirtualText = 'DiagnosticVirtualTextInfo',
  EvolveKept = 'DiagnosticOk',
  EvolveDiscarded = 'DiagnosticWarn',
  EvolveKey = 'Special',
  EvolveLabel = 'Comment',
}

for group, link in pairs(LINKS) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end
