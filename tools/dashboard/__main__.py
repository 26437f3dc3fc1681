from tools.dashboard import TARGET, render

TARGET.write_text(render())
