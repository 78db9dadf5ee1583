<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>cabecao-node for /home/zé/meu &#34;cérebro&#34; 100%h %PATH% $HOME &lt;a&amp;b&gt; it&#39;s\</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>S-1-5-21-1</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author"><UserId>S-1-5-21-1</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>"/opt/my tools/cabecao-node"</Command><Arguments>service host -- L2hvbWUvesOpL21ldSAiY8OpcmVicm8iIDEwMCVoICVQQVRIJSAkSE9NRSA8YSZiPiBpdCdzXC9zdGF0ZQ</Arguments></Exec>
  </Actions>
</Task>
