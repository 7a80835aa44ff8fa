-- What a user does and sees. test_neovim_plugin.py sets the scene, and checks what is left.
local editor = require('editor')

local command, sees, sees_no, finds = editor.command, editor.sees, editor.sees_no, editor.finds

local SETTINGS = 'vim.json.decode(vim.env.EVOLVE_SETTINGS)'
local SETUP = ("require('evolve').setup({ settings = %s })\n"):format(SETTINGS)
local STATUSLINE = [[vim.o.statusline = "%f <%{%v:lua.require'evolve'.statusline()%}>"]] .. '\n'
local BUFFER = 'join(getbufline("lib.py", 1, "$"), "\\n")'
local BEST = 'Iteration 4/4  best: score 0'
local AWAITS = 'def unique(items):  » Evolved: score 0'

local function open(init, more)
  editor.open(vim.tbl_extend('force', { init = init, files = { 'lib.py' } }, more or {}))
end

local function go_to(name)
  command(("call search('def %s(', 'cw')"):format(name))
  finds(('getline(".") =~# "def %s("'):format(name), 1)
end

--- Lets the model's stand-in send a reply that it holds back.
local function release(name)
  vim.fn.writefile({}, vim.fs.joinpath(vim.env.EVOLVE_GATES, name))
end

local function run_ids()
  return editor.eval('getcompletion("Evolve reject ", "cmdline")')
end

local function count_of(words)
  return select(2, editor.screen():gsub(vim.pesc(words), ''))
end

local scenarios = {}

function scenarios.whole_job()
  open(SETUP .. STATUSLINE, { columns = 80 })
  go_to('unique')
  command('Evolve start ' .. vim.env.EVOLVE_GOAL)
  editor.pick('Run')
  sees('def unique(items):  » Evolving 0/2', '<unique: Evolving 0/2')
  release('first')
  sees('def unique(items):  » Evolving 1/2', '<unique: Evolving 1/2', 'Waiting for a rewrite (')

  command('Evolve preview')
  sees('Iteration 1/1  discarded: behaviour', 'return list(items)', 'unique([0, 0])')
  assert(not editor.shows('ga accept') and not editor.shows(']i next'))
  editor.type('q')
  finds('tabpagenr("$")', 1)

  editor.type('ggO# typed during the run')
  sees('# typed during the run', 'def unique(items):  » Evolving 1/2')
  release('second')
  sees(AWAITS, '<unique: Evolved: score 0', '-- INSERT --')
  editor.type(' and after<Esc>')
  sees('# typed during the run and after', 'evolve: unique: score 0', ':Evolve preview')
  local before = editor.eval(BUFFER)

  go_to('unique')
  command('Evolve preview')
  sees('Iteration 2/2  best: score 0', 'ga accept')
  editor.type('ga')
  sees('def unique(items):  » Evolved and applied', 'lib.py <>')
  finds('[tabpagenr("$"), bufname(), &diff, &winbar]', { 1, 'lib.py', 0, '' })
  editor.type('u')
  finds(BUFFER, before)
  sees('but not in this text', '<unique: Evolved: score 0')
  command('Evolve report markdown')
  finds('expand("%:t")', 'report.md')
  finds('[search("finished at 2 of 2", "nw") > 0, search("applied", "nw")]', { 1, 0 })
  command('quit')
  editor.type('<C-r>')
  sees('Evolved and applied', 'lib.py <>')
  command('write')
  finds('&modified', 0)
end

function scenarios.two_files()
  local other = 'join(getbufline("counts.py", 1, "$"), "\\n") =~# "len(set("'
  open(SETUP)
  sees(AWAITS)
  go_to('unique')
  command('Evolve preview')
  sees('File 1/2  lib.py', 'dict.fromkeys', 'ga accept all files   ]f next file')
  editor.type(']f')
  sees('File 2/2  pkg/counts.py', 'len(set(items))')
  assert(not editor.shows('dict.fromkeys'))
  -- The iteration before changes only this file, and stepping stays in it.
  editor.type('[i')
  sees('Iteration 2/3', 'len(set(items))')
  assert(not editor.shows('next file'))
  editor.type(']i')
  sees('Iteration 3/3', 'File 2/2')
  editor.type('ga')
  sees('Evolved and applied')
  finds(other, 1)
  command('wall')
  finds('getbufinfo({ "bufmodified": 1 })', {})
  editor.type('u')
  finds(BUFFER .. ' =~# "result = "', 1)
  command('buffer counts.py | undo')
  finds(other, 0)
end

function scenarios.slow_command()
  open(SETUP .. STATUSLINE, { files = { 'bench.py' } })
  command('Evolve profile sleep 600')
  sees('<Profiling sleep 600>')
  command('Evolve stop')
  sees('Profiling was stopped.', 'bench.py <>')

  command('Evolve profile python bench.py')
  sees('lib.py|1| unique: ', 'pairs.py|1| common: ', 'bench.py takes')
  command('cfirst')
  sees('def unique(items):  » ', '% of bench.py')
  command('Evolve start')
  sees('def unique(items):  » Evolving 0/2')
  command('Evolve stop')
  sees('Evolving stopped')
  editor.type('K')
  sees('Bench: python bench.py')

  editor.type('j')
  command('Evolve faster')
  sees('Make this command faster: python bench.py')
  editor.type('<CR>')
  sees('def unique(items):  » bench.py · Evolving 0/2', '<bench.py: Evolving 0/2')
  command('Evolve stop')
  sees('bench.py · Evolving stopped')
  command('Evolve resume')
  sees('bench.py · Evolving 0/2')
  command('Evolve stop')
  sees('bench.py · Evolving stopped')
  editor.type('A  # edited<Esc>')
  sees('% of bench.py before edits')
  command('Evolve clear')
  sees_no('% of bench.py')
end

function scenarios.unconfirmed()
  open(SETUP)
  sees('Evolved: inconclusive')
  go_to('unique')
  command('Evolve preview')
  sees('Iteration 1/1  unconfirmed: score 0', 'Untested: No input', 'Assumes: Needs hashable')
  editor.type('ga')
  editor.pick('Run') -- It is checked again, in a copy of the project that has no consent yet.
  editor.wait('the edit', function()
    if editor.shows('Press ENTER') then -- A warning repeats the gap.
      editor.type('<CR>')
    end
    return editor.shows('Evolved and applied') and not editor.shows('Press ENTER')
  end)
  command('write')
  finds('&modified', 0)
end

function scenarios.preview()
  open(SETUP .. 'vim.o.splitright = false')
  sees(AWAITS)
  go_to('unique')
  command('Evolve preview')
  sees(BEST, 'up from -435', 'ga accept', 'gR reject run')
  local function row_with(words)
    return editor.screen():match('[^\n]*' .. vim.pesc(words) .. '[^\n]*')
  end
  assert(row_with('def unique'):find('def unique.*│.*def unique'), 'not side by side')
  assert(row_with('result = []'):find('result = %[%].*│'), 'the original is not on the left')
  finds('getline(".") =~# "return list(Counter"', 1)
  finds('map(range(1, 3), {_, n -> getwinvar(n, "&diff")})', { 1, 1, 0 })
  finds('map(tabpagebuflist(), {_, b -> getbufvar(b, "&filetype")})', { '', '', '' })
  assert(editor.lua('return #vim.lsp.get_clients({ bufnr = 0 })') == 0)

  editor.type(']i')
  sees('This is the last iteration.')
  editor.type('[i')
  sees('Iteration 3/4  kept', 'result = list()')
  editor.type('[i')
  sees('Iteration 2/4  discarded', 'there is no code to compare')
  finds('[&diff, line("$")]', { 0, 1 })
  editor.type(']i]i[i[i[i')
  sees('Iteration 1/4  discarded: behaviour', 'The rewrite returns [0, 0].', 'return list(items)')
  finds('&diff', 1)
  local before = editor.eval(BUFFER)
  editor.type('ga')
  editor.reads('Iteration 1 was discarded')
  assert(not editor.shows('gR reject run'))
  editor.type('gR')
  sees('Iteration 1 is not the best, so the run is left as it is.')
  assert(editor.eval(BUFFER) == before and editor.eval('tabpagenr()') == 2)

  command('Evolve preview 3')
  sees('Iteration 3/4')
  assert(editor.eval('tabpagenr("$")') == 2)
  command('quit')
  finds('[tabpagenr("$"), bufname(), len(getbufinfo())]', { 1, 'lib.py', 1 })

  editor.type('gra')
  editor.pick('Preview best')
  sees(BEST)
  editor.type('gR')
  sees('Rejected', 'To undo, :Evolve restore')
  finds('tabpagenr("$")', 1)
  sees_no(AWAITS)
  command('Evolve restore')
  sees(AWAITS)
  command('Evolve reject')
  sees_no(AWAITS)
end

function scenarios.hostile_text()
  open(SETUP .. 'vim.o.modeline, vim.o.modelineexpr = true, true')
  sees(AWAITS)
  go_to('unique')
  command('Evolve preview')
  sees(BEST, vim.env.EVOLVE_HOSTILE, 'vim: set tabstop=13')
  command('windo doautocmd BufEnter')
  finds('winnr()', 3)
  finds('filter(tabpagebuflist(), {_, b -> getbufvar(b, "&tabstop") == 13})', {})
  command('Evolve report markdown')
  finds('&filetype', 'markdown')
  assert(editor.eval('search("tabstop=13", "nw")') > 0 and editor.eval('&tabstop') ~= 13)
  assert(editor.eval('exists("g:hit")') == 0)
  -- Written again, it is read again.
  command('Evolve reject ' .. run_ids()[2])
  sees('Rejected')
  command('Evolve report markdown ' .. run_ids()[2])
  sees('This run was rejected.')
  assert(editor.eval('&tabstop') ~= 13)

  -- Today the server's labels hold no such text, so it is put straight into the winbar's way.
  local shown = editor.lua(
    [[return vim.api.nvim_eval_statusline(require('evolve.text').for_statusline(...), {}).str]],
    vim.env.EVOLVE_HOSTILE .. '\n\27%#Error#'
  )
  assert(shown == vim.env.EVOLVE_HOSTILE .. ' %#Error#', shown)
end

function scenarios.block_in_any_file()
  open(SETUP, { files = { 'README.md', 'knobs.cfg' } })
  sees('For people.')
  assert(editor.lua('return #vim.lsp.get_clients({ _uninitialized = true })') == 0)

  command('next')
  finds('luaeval("#vim.lsp.get_clients({ bufnr = 0 })")', 1)
  editor.type('4Gdd')
  finds('luaeval("vim.tbl_map(function(one) return one.lnum end, vim.diagnostic.get(0))")', { 1 })
  editor.type('u3Ggra')
  editor.pick('Evolve this block')
  editor.pick('Run')
  sees('# EVOLVE-BLOCK-START  » Evolved: score 5')
  command('Evolve accept')
  sees('size = 5')
  command('write')
  finds('&modified', 0)
end

function scenarios.stop_and_restart()
  open(('vim.g.evolve = { settings = %s }\n'):format(SETTINGS) .. [[
    vim.keymap.set('n', 'S', '<Plug>(evolve-start)')
    vim.keymap.set('n', 'X', '<Plug>(evolve-stop)')]])
  editor.type('S')
  sees('outside any function')
  go_to('unique')
  editor.type('S')
  editor.pick('Run')
  release('first')
  sees('Evolving 1/2')
  command('Evolve reject')
  sees('still being evolved', 'Type number')
  editor.pick('Cancel')
  sees('Evolving 1/2')
  editor.type('ggX')
  sees('def unique(items):  » Evolving stopped at 1/2', '(stopped)')
  editor.close()

  -- Set up through vim.lsp.config this time, and with no file.
  open(
    ("vim.lsp.config('evolve_lsp', { settings = { evolve = %s } })"):format(SETTINGS),
    { files = {} }
  )
  command('Evolve runs')
  editor.pick('lib.py::unique  Evolving stopped at 1/2')
  sees('Iteration 1/1  discarded: behaviour')
  editor.type('q')
  finds('tabpagenr("$")', 1)
  command('edit lib.py')
  sees('Evolving stopped at 1/2')
  go_to('unique')
  command('Evolve start')
  sees('Evolving 1/2')
  command('Evolve preview')
  sees('Iteration 1/1')
  release('second')
  sees('Iteration 1/2', ']i next')
  assert(#run_ids() == 1, 'the run was not resumed')
  editor.type('q')
  sees(AWAITS)
  command('Evolve! start')
  editor.wait('a new run', function()
    return #run_ids() == 2
  end)
end

function scenarios.choosing()
  open(SETUP)
  sees(AWAITS, 'def twice(items):  » Evolved: score 1')
  local before = editor.eval(BUFFER)
  command('Evolve stop')
  sees('There is no run to stop.')
  command('Evolve accept')
  sees('Run to accept', '::twice', '::unique')
  editor.type('<Esc>')
  sees_no('Run to accept')

  -- The run of `twice` is the newer.
  go_to('unique')
  command('Evolve reject')
  sees_no(AWAITS)
  sees('def twice(items):  » Evolved: score 1')
  command('Evolve accept')
  editor.reads('was rejected')
  -- The only run that is left is not the cursor's.
  editor.type('gg')
  command('Evolve accept')
  sees('Run to accept', '::twice')
  assert(not editor.shows('::unique'))
  editor.type('<Esc>')
  sees_no('Run to accept')
  assert(editor.eval(BUFFER) == before)

  command('Evolve accept')
  editor.pick('::twice')
  sees('return items * 2', 'Evolved and applied')
  go_to('twice')
  command('Evolve accept')
  sees('was already applied')
  command('write')
  finds('&modified', 0)
end

function scenarios.accept_in_a_closed_file()
  open(SETUP, { files = { 'check.py' } })
  command('Evolve runs')
  editor.pick('::unique')
  sees(BEST)
  editor.type('ga')
  sees('def unique(items):  » Evolved and applied')
  finds('[tabpagenr("$"), bufname(), &modified]', { 1, 'lib.py', 1 })
  editor.type('u')
  finds('&modified', 0)
end

function scenarios.accept_while_typing()
  open(SETUP)
  sees(AWAITS)
  go_to('unique')
  local before = editor.eval(BUFFER)
  -- No typed key comes between the three changes, so Neovim would make them one undo step.
  editor.lua([[
    vim.api.nvim_buf_set_lines(0, -1, -1, true, { '# before' })
    vim.cmd('Evolve accept')
    assert(vim.wait(30000, function() return vim.fn.search('Counter', 'nw') > 0 end))
    vim.api.nvim_buf_set_lines(0, -1, -1, true, { '# after' })]])
  editor.type('u')
  finds('[getline("$"), search("Counter", "nw") > 0]', { '# before', 1 })
  editor.type('u')
  finds(BUFFER, before .. '\n# before')
end

function scenarios.accept_after_an_edit_of_the_function()
  open(SETUP)
  sees(AWAITS)
  go_to('unique')
  editor.type('oitems = list(items)<Esc>')
  sees('(edited since)')
  local before = editor.eval(BUFFER)
  command('Evolve preview')
  sees(BEST)
  editor.type('ga')
  sees_no(':Evolve preview')
  editor.wait('the refusal', function()
    return editor.screen():find('evolve: [^\n]*changed')
  end)
  editor.type('<CR>')
  sees_no('Press ENTER')
  assert(editor.eval(BUFFER) == before and editor.eval('tabpagenr()') == 2)

  command('bwipeout! lib.py | call rename("lib.py", "renamed.py") | Evolve runs')
  editor.pick('::unique')
  sees(BEST)
  editor.type('ga')
  editor.reads('lib.py was moved or deleted.')
  assert(editor.eval('bufexists("lib.py")') == 0)
  assert(vim.uv.fs_rename('renamed.py', 'lib.py'))
end

function scenarios.inlay_hints()
  open(SETUP)
  sees(AWAITS)
  local marks =
    [[len(nvim_buf_get_extmarks(0, nvim_get_namespaces()['evolve.virtual_text'], 0, -1, {}))]]
  command('lua vim.lsp.inlay_hint.enable()')
  finds(marks, 0)
  editor.wait('one label', function()
    return count_of('Evolved: score 0') == 1
  end)
  command('lua vim.lsp.inlay_hint.enable(false)')
  finds(marks, 2)
  sees(AWAITS)
end

function scenarios.report_and_completion()
  open(SETUP .. 'vim.ui.open = function(path) vim.g.opened = path return {} end')
  sees(AWAITS)
  local twice, unique = unpack(run_ids())
  for line, expected in pairs({
    ['Evolve re'] = { 'reject', 'report', 'restore', 'resume' },
    ['silent Evolve! st'] = { 'start', 'stop' },
    ['Evolve start '] = {},
    ['Evolve stop '] = {},
    ['Evolve resume '] = {},
    ['Evolve preview lib_u'] = { unique },
    ['Evolve preview ' .. unique .. ' '] = { '1', '3', '4' },
    ['Evolve accept ' .. unique .. ' '] = { '3', '4' },
    ['Evolve report '] = { twice, unique, 'markdown' },
    ['Evolve nonsense '] = {},
  }) do
    finds(('getcompletion("%s", "cmdline")'):format(line), expected)
  end
  editor.type(':Evolve prev<Tab> lib_u<Tab> <Tab><CR>')
  sees('Iteration 1/4')
  editor.type('q')
  finds('tabpagenr("$")', 1)

  command('Evolve')
  editor.reads('Use :Evolve accept|clear|faster|')
  for line, answer in pairs({
    ['Evolve stop 3'] = 'Usage: :Evolve stop [run]',
    ['Evolve! reject'] = 'Only :Evolve! start',
    ['Evolve reject gone'] = 'There is no run gone.',
    ['Evolve preview ' .. unique .. ' 9'] = 'has no iteration 9',
  }) do
    command(line)
    sees(answer)
  end

  command('Evolve report ' .. unique)
  sees(('The report is in .evolve-output/%s/'):format(unique))
  assert(vim.fn.readblob(editor.eval('g:opened')):lower():find('<html'))

  -- Neither unsaved nor saved edits of a description are lost.
  local describe = 'Evolve report markdown ' .. unique
  command(describe)
  finds('expand("%:t")', 'report.md')
  editor.type('IMine <Esc>')
  command(describe)
  finds('[expand("%:t"), getline(1)]', { 'report-2.md', '## `unique`: score 0, with 1 assumption' })
  command('silent wall | tabprevious')
  finds('[expand("%:t"), &modified]', { 'report.md', 0 })
  command(describe)
  finds('expand("%:t")', 'report-2.md')
  finds(
    'readfile(expand("%:h") .. "/report.md")[0]',
    'Mine ## `unique`: score 0, with 1 assumption'
  )
end

function scenarios.a_notifier_gets_whole_messages()
  open(SETUP .. 'vim.notify = function(message) vim.g.notified = message end', { columns = 40 })
  sees(AWAITS)
  go_to('unique')
  command('Evolve reject')
  finds('get(g:, "notified", "") =~# "^Rejected lib_unique.*Evolve restore"', 1)
end

function scenarios.failure()
  open(SETUP .. 'vim.ui.select = error')
  go_to('unique')
  command('Evolve start')
  sees('runs `python check.py`')
  editor.pick('Cancel')
  sees('nothing was tried')
  command('Evolve start')
  editor.pick('Run')
  editor.reads('Evolving unique failed.')
  sees('Evolving failed')

  -- The copy of the project has the unsaved edit.
  command([[edit check.py | call setline(1, 'raise SystemExit("out" + "put\nof the tests")')]])
  command('Evolve resume')
  sees('For the output, :Evolve log', ':Evolve resume', 'Press ENTER')
  editor.reads('settings.test')
  command('Evolve log')
  finds('search("^of the tests", "nw") > 0', 1)
end

function scenarios.server_dies()
  open(SETUP .. STATUSLINE)
  sees(AWAITS)
  editor.lua('vim.lsp.get_clients()[1]:stop(true)')
  sees_no(AWAITS)
  go_to('unique')
  command('Evolve preview')
  sees(BEST)
end

function scenarios.no_setup()
  open('', { files = {} })
  finds('v:vim_did_enter', 1)
  assert(
    editor.lua([[return vim.iter(package.loaded):all(function(name)
    return not vim.startswith(name, 'evolve')
  end)]]),
    'a module was loaded at startup'
  )
  command('edit lib.py')
  sees(AWAITS)
  command('checkhealth evolve')
  sees('The options are valid', '$VIRTUAL_ENV: not set', 'OK evolve-lsp ', 'Running for ')
  assert(not editor.shows('ERROR'))
end

function scenarios.missing_server()
  -- The workspace has an evolve-lsp of its own in each of these.
  open('', { env = { PATH = '.:.venv/bin::' .. vim.env.EVOLVE_GATES }, columns = 80 })
  sees('No server. Run `pipx install .` in a clone of evolve-lsp.')
  command('edit check.py')
  sees('duplicates must go')
  command('checkhealth evolve')
  sees('$PATH: not there', 'ERROR No server.')
  assert(select(2, editor.eval('execute("messages")'):gsub('No server', '')) == 1)
  command('close | edit lib.py')
  go_to('unique')
  command('Evolve preview')
  editor.reads('No server.')

  editor.lua('vim.env.VIRTUAL_ENV = ...', vim.env.EVOLVE_ENVIRONMENT)
  command('Evolve preview')
  sees('Iteration 4/4')
end

function scenarios.options()
  open([[require('evolve').setup({ maxCost = 2, virtual_text = 'no', keys = { accept = 1 } })]])
  sees('no option `maxCost`', '`keys.accept` is 1, but', 'Press ENTER')
  editor.reads('`virtual_text` is "no", but must be true or false.')
  sees(AWAITS)
  editor.close()

  open([[require('evolve').setup({ cmd = '/no/such/program' })]])
  sees('Correct the option `cmd`: /no/such/program is not a program.')
  editor.close()

  open(
    [[require('evolve').setup({
    cmd = { vim.env.EVOLVE_ENVIRONMENT .. '/bin/evolve-lsp', 'serve' },
    autostart = false,
    virtual_text = false,
    keys = { close = '<BS>', reject = false },
  })]],
    { env = { PATH = vim.env.EVOLVE_GATES } }
  )
  go_to('unique')
  assert(editor.lua('return #vim.lsp.get_clients({ _uninitialized = true })') == 0)
  command('Evolve preview')
  sees(BEST, '<BS> close')
  assert(not editor.shows('reject') and editor.eval('maparg("gR", "n")') == '')
  editor.type('<BS>')
  sees_no(BEST)
  assert(not editor.shows('» Evolved'))
  command('checkhealth evolve')
  sees('OK evolve-lsp ')
end

function scenarios.help()
  open('', { files = {} })
  command('help evolve-options')
  finds(
    '[&filetype, expand("%:t"), getline(".") =~# "*evolve-options*"]',
    { 'help', 'evolve.txt', 1 }
  )
  local links = editor.lua([[
    local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
    return vim.iter(text:gmatch('[%s(]|([^%s|]+)|')):filter(function(tag)
      return #vim.fn.taglist('\\V\\^' .. tag .. '\\$') == 0
    end):totable()]])
  assert(#links == 0, 'dead links: ' .. vim.inspect(links))
end

return scenarios
