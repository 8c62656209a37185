"""What more than one part of Barnowl needs: records, settings, geometry and messages."""
