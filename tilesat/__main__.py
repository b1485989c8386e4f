from tilesat.cli import main

raise SystemExit(main())
