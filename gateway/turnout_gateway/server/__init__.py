"""The client, admin and peer ports: authentication, configuration reload and drain."""
