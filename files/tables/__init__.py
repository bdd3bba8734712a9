"""From cells to named columns: telling the title, header, data and footer apart."""
