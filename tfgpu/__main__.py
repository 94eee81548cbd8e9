from tfgpu.cli import main

raise SystemExit(main())
