-- Uses the shipped set-up as a person would, and prints what Neovim showed.
local seen = {}

local function await(name, get)
  assert(vim.wait(90000, get, 20), "never saw " .. name)
  seen[name] = get()
end

local function spans(code)
  local found = vim.tbl_map(function(diagnostic)
    return diagnostic.code == code and { diagnostic.lnum + 1, diagnostic.end_lnum + 1, diagnostic.end_col } or nil
  end, vim.diagnostic.get(0))
  return #found > 0 and found
end

vim.cmd.edit("unmarked.py")
await("short", function()
  return vim.b.gtcw == "GTCW: too short to tell"
end)
vim.api.nvim_buf_set_lines(0, 0, -1, true, vim.fn.readfile("pasted.txt"))
await("marked", function()
  return vim.b.gtcw == "GTCW: marked" and spans("marked")
end)

vim.fn.cursor(230, 1)
vim.cmd.GtcwColours()
await("colours", function()
  local marks = vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace("gtcw.colours"), 0, -1, { details = true })
  return #marks > 0
    and vim.tbl_map(function(mark)
      return vim.api.nvim_buf_get_text(0, mark[2], mark[3], mark[4].end_row, mark[4].end_col, {})[1]
    end, marks)
end)

vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.edit ~= nil
  end,
})
await("acknowledged", function()
  return spans("acknowledged")
end)

vim.lsp.enable("gtcw", false)
await("stopped", function()
  return vim.b.gtcw == "GTCW: not checked"
end)
io.stdout:write(vim.json.encode(seen))
