"""Parameters and checks that several methods declare alike."""
