from reportkit.commands.main import main

raise SystemExit(main())
