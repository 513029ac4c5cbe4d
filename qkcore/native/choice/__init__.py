"""The cost model: which route serves a request, from the template, the shape and the options alone.

It never looks at the angles, the budget or the machine, so a footprint names the route that then runs, and a
call repeats bit for bit.
"""
