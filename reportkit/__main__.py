from reportkit.commands.main import command

raise SystemExit(command())
