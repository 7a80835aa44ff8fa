---@meta
-- What the plugin reads of the server's JSON. docs/language-server.md has all of it.

---@class evolve.Notice
---@field message string
---@field remedies? { settings: string[], key: boolean, log: boolean }

---@class evolve.Iteration
---@field iteration integer
---@field parent integer 0 is the original.
---@field outcome 'kept'|'discarded'
---@field label string
---@field summary string
---@field note string The reason or the counterexample, on several lines.
---@field model string
---@field has_candidate boolean
---@field is_best boolean
---@field is_unconfirmed boolean
---@field can_apply boolean
---@field can_reject boolean

---@class evolve.Leader
---@field iteration integer
---@field evidence string[]

---@class evolve.Run
---@field run string Its id.
---@field uri string
---@field title string Its command's script, or its target.
---@field command? string If it makes a whole command faster.
---@field folder string
---@field target { path: string, name: string, lines: integer[] }
---@field state 'running'|'finished'|'stopped'|'failed'|'interrupted'
---@field decision? 'applied'|'rejected'
---@field error? string
---@field started_at number
---@field label string
---@field verdict string
---@field iterations evolve.Iteration[]
---@field best? evolve.Leader
---@field unconfirmed? evolve.Leader A leader whose evidence is inconclusive.
---@field can_stop boolean
---@field can_resume boolean
---@field can_reject boolean
---@field can_restore boolean
---@field at_position boolean

---@class evolve.Candidate: evolve.Iteration, evolve.ChangedFile
---@field other_files evolve.ChangedFile[]

---@class evolve.ChangedFile
---@field uri string
---@field path string
---@field original string
---@field modified string
---@field line integer Where the change is in `modified`, counted from 0.

--- An `evolve/profile` notification. Only a finished one has the fields after `command`.
---@class evolve.Profile
---@field type 'started'|'finished'|'evolving'|'stopped'|'failed'
---@field command string
---@field message string
---@field page string
---@field targets { uri: string, name: string, line: integer, label: string }[]
