"""What a model is offered, and when it is asked, where the rules leave the choices to it."""
