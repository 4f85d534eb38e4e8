-- GTCW for Neovim 0.11 or later. Save this as plugin/gtcw.lua in your config folder.
-- For the status line, add %{get(b:,'gtcw','')} to 'statusline'.

local labels = {
  marked = "GTCW: marked",
  none = "GTCW: no mark found",
  ["too-short"] = "GTCW: too short to tell",
  ["not-checked"] = "GTCW: not checked",
}
local colours = vim.api.nvim_create_namespace("gtcw.colours")
local group = vim.api.nvim_create_augroup("gtcw", {})
vim.api.nvim_set_hl(0, "GtcwGreen", { default = true, bg = "#1f5c33", fg = "#ffffff", ctermbg = 22 })
vim.api.nvim_set_hl(0, "GtcwRed", { default = true, bg = "#7a2521", fg = "#ffffff", ctermbg = 52, underdotted = true })

local function show_status(buffer, verdict)
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.b[buffer].gtcw = labels[verdict]
    vim.cmd.redrawstatus({ bang = true })
  end
end

local function hide_colours(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, colours, 0, -1)
end

local function show_colours(_, params)
  local buffer = vim.uri_to_bufnr(params.uri)
  if vim.lsp.util.buf_versions[buffer] ~= params.version then
    return
  end
  hide_colours(buffer)
  for highlight, places in pairs({ GtcwGreen = params.green, GtcwRed = params.red }) do
    for _, place in ipairs(places) do
      local extent = { end_row = place[3], end_col = place[4], hl_group = highlight, strict = false }
      vim.api.nvim_buf_set_extmark(buffer, colours, place[1], place[2], extent)
    end
  end
end

vim.lsp.config("gtcw", {
  cmd = { "gtcw", "lsp" },
  filetypes = {
    "c", "cpp", "go", "java", "javascript", "javascriptreact", "markdown", "python", "rust", "text",
    "typescript", "typescriptreact",
  },
  capabilities = { general = { positionEncodings = { "utf-8" } } },
  init_options = { status = true, colours = true },
  handlers = {
    ["gtcw/colours"] = show_colours,
    ["gtcw/status"] = function(_, params)
      show_status(vim.uri_to_bufnr(params.uri), params.verdict)
      if not vim.lsp.codelens.enable then -- before 0.12
        vim.lsp.codelens.refresh({ bufnr = vim.uri_to_bufnr(params.uri) })
      end
    end,
  },
  on_attach = function(client, buffer)
    show_status(buffer, "not-checked")
    if vim.lsp.codelens.enable then
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
    vim.api.nvim_buf_create_user_command(buffer, "GtcwColours", function()
      if #vim.api.nvim_buf_get_extmarks(buffer, colours, 0, -1, { limit = 1 }) > 0 then
        return hide_colours(buffer)
      end
      local place = { vim.uri_from_bufnr(buffer), vim.fn.line(".") - 1 }
      client:exec_cmd({ title = "Colours", command = "gtcw.showColours", arguments = place }, { bufnr = buffer })
    end, { desc = "Show or hide the colours of this span, or of the whole buffer" })
  end,
})
vim.lsp.enable("gtcw")

vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
  group = group,
  callback = function(event)
    hide_colours(event.buf)
  end,
})
vim.api.nvim_create_autocmd("LspDetach", {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "gtcw" then
      show_status(event.buf, "not-checked")
    end
  end,
})
