METHOD = "=a_b</script><script>alert(1)</script> 5%"
DATASET = r"[../x] $y^2$ & \input{z} #~ é 癌"
VARIABLE = "<img src=x onerror=alert(2)>"
