"""The kernel that gives each dense row to its nearest centre. `state.py` explains its arrays."""
