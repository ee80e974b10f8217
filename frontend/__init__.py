"""Result folders in, plotly figures and Dash pages out."""
