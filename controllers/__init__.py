"""The layered walking controller, written once as CasADi expressions."""
