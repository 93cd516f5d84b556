"""What can be done with a saved run: resume, check, fork and compare it.

The first three share one replayer. Resume reruns the code from the top, giving each recorded call
its recorded outcome. Check is resume with nothing live. Fork copies a prefix and resumes that.
"""
