"""The command line: parsing and printing."""

import atexit
import gc

# Most of a short command's time goes to imports, which make many objects and free none. Looking
# through them for garbage, at Python's default threshold of 700 and again at exit, is wasted.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
