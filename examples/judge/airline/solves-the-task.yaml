name: Solves the task
tolerance: 0.25
summary: The run ends with the database as it should be.
questions:
  solved: {field: reward, at_least: 1}
pass_if_any: solved
