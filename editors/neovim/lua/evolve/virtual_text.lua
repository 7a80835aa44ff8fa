--- A run's state or a profile's share, after a function's header, from the server's inlay hints.
local config = require('evolve.config')
local profile = require('evolve.profile')
local runs = require('evolve.runs')
local server = require('evolve.server')
local text = require('evolve.text')
require('evolve.highlights')

local api = vim.api

local M = {}

local MARKER = ' » ' -- In some colour schemes, the colour alone would pass for code.

local namespace = api.nvim_create_namespace('evolve.virtual_text')
local group = api.nvim_create_augroup('evolve.virtual_text', {})

--- For each attached buffer, whether Neovim drew the hints itself at the last update.
local has_own_hints = {} ---@type table<integer, boolean>

---@param buf integer
---@param hints lsp.InlayHint[]
local function draw(buf, hints)
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for _, hint in ipairs(hints) do
    local label = text.one_line(hint.label --[[@as string]])
    api.nvim_buf_set_extmark(buf, namespace, hint.position.line, 0, {
      virt_text = { { MARKER .. label, 'EvolveVirtualText' } },
      hl_mode = 'combine',
      invalidate = true,
      strict = false,
    })
  end
end

---@param buf integer
function M.update(buf)
  if not api.nvim_buf_is_loaded(buf) or has_own_hints[buf] == nil then
    return
  end
  local client = server.clients(buf)[1]
  has_own_hints[buf] = vim.lsp.inlay_hint.is_enabled({ bufnr = buf })
  if not client or has_own_hints[buf] or not config.get().virtual_text then
    return draw(buf, {})
  end
  local tick = api.nvim_buf_get_changedtick(buf)
  client:request('textDocument/inlayHint', {
    textDocument = { uri = vim.uri_from_bufnr(buf) },
    range = {
      start = { line = 0, character = 0 },
      ['end'] = { line = api.nvim_buf_line_count(buf), character = 0 },
    },
  }, function(failure, hints)
    if failure or not api.nvim_buf_is_loaded(buf) or has_own_hints[buf] ~= false then
      return
    elseif api.nvim_buf_get_changedtick(buf) == tick then
      draw(buf, hints or {})
    else
      M.update(buf) -- The lines may have moved.
    end
  end, buf)
end

---@param client vim.lsp.Client
---@param buf integer
function M.attach(client, buf)
  has_own_hints[buf] = false
  api.nvim_clear_autocmds({ group = group, buffer = buf })
  api.nvim_create_autocmd({ 'TextChanged', 'InsertLeave' }, {
    group = group,
    buffer = buf,
    callback = function()
      if runs.may_exist(client) or profile.latest() then
        M.update(buf)
      end
    end,
  })
  api.nvim_create_autocmd('LspDetach', {
    group = group,
    buffer = buf,
    callback = function(event)
      if event.data.client_id == client.id then
        has_own_hints[buf] = nil
        draw(buf, {})
      end
    end,
  })
  M.update(buf)
end

-- No event tells that inlay hints were turned on or off, but a redraw follows.
api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, _, buf)
    local before = has_own_hints[buf]
    if before ~= nil and before ~= vim.lsp.inlay_hint.is_enabled({ bufnr = buf }) then
      vim.schedule(function()
        M.update(buf)
      end)
    end
    return false
  end,
})

return M
