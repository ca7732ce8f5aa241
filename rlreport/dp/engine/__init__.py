"""The backups and linear solvers that the planners share."""
