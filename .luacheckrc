-- The files are joined into scripts, where what each defines at its top level
-- becomes a local that the others can use; see internal/lualink.
std = 'lua51'
allow_defined_top = true
max_line_length = 120
include_files = {'**/*.lua'}
exclude_files = {'.tools', 'node_modules'}

read_globals = {
  'redis', 'KEYS', 'ARGV',
  -- Defined by internal/store/scripts.go.
  'OPERATIONS', 'MAX_DEADLINE', 'PAGE_BYTES', 'SEPARATORS', 'MARKERS', 'RECORD_EVENTS', 'VALUE_PREFIXES',
  'PREFIX', 'COUNTED_MARKER', 'DEADLINES', 'INDEX', 'HASH_DEADLINES', 'RETIRED', 'LOG', 'LOG_STATE', 'OUTBOX', 'ABSENT',
  -- Defined by internal/gateway/rewrite.go.
  'DATABASE',
}

-- Entry points, which only Go refers to.
ignore = {
  '131/op_.*', '131/run_operations', '131/reap', '131/rehearse', '131/.*_log', '131/log_head',
  '131/read_outbox', '131/append_relayed', '131/.*_webhook', '131/maintain_.*', '131/command_.*',
}
