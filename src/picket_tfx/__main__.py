import sys

from picket_tfx.cli import main

sys.exit(main())
